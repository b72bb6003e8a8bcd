package format

import (
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
)

// A File is one file of an input, as a format sees it. It never changes.
type File struct {
	Name    string
	Options *ReadOptions

	in         *Input
	surelyUTF8 bool
}

func (in *Input) newFile(name string, surelyUTF8 bool) *File {
	return &File{Name: name, Options: &in.opts, in: in, surelyUTF8: surelyUTF8}
}

// Sprintf words the options among its arguments for the user.
func (f *File) Sprintf(format string, args ...any) string {
	return f.Options.Wording.Sprintf(format, args...)
}

// Noticef tells the user of a guess, once. The line may be 0.
func (f *File) Noticef(line int64, format string, args ...any) {
	f.in.noticef(Place(f.Name, line), format, args...)
}

// Warnf is Noticef for a guess that may drop or change data.
func (f *File) Warnf(line int64, format string, args ...any) {
	f.in.warnf(Place(f.Name, line), format, args...)
}

// Refusef returns the error for a file that cannot be read. The arguments are those of the cure.
func (f *File) Refusef(line int64, cause, cure string, args ...any) error {
	return f.in.refusef(Place(f.Name, line), cause, cure, args...)
}

// RefuseEmpty returns the error for a file with nothing in it, unless that is allowed.
func (f *File) RefuseEmpty() error {
	if f.Options.AllowEmpty {
		return nil
	}
	return f.Refusef(1, "the file is empty, as a failed export leaves it",
		"fetch it again, or set %s to read it as no rows", fault.Set("allow_empty", true))
}

// Kind returns the kind to give the cells of a table's column.
func (f *File) Kind(column string) batch.Kind {
	kind := f.in.types[batch.Fold(column)].kind
	if kind == batch.Null || f.Options.Declared(column) != "" {
		return batch.Text
	}
	return kind
}

// encodingCure ends the warning of an encoding that was guessed.
const encodingCure = "which is a guess; if letters come out wrong, or to confirm it, set %s"

// Repair deals with text that may not be UTF-8, in a file whose start gave no sign of that.
func (f *File) Repair(text string, line int64) (string, bool) {
	if utf8.ValidString(text) {
		return text, true
	}
	if f.surelyUTF8 {
		return text, false
	}
	f.Warnf(line, "text that is not UTF-8 is read as Windows-1252, "+encodingCure, fault.Key("encoding"))
	return charset.FromWindows1252(text), true
}

// NotUTF8 returns the reason to reject a row of which Repair could not mend some part.
func (f *File) NotUTF8(part string) string {
	return f.Sprintf("%s is not valid UTF-8, as the rest of the file is; correct it, or set %s", part, fault.Key("encoding"))
}
