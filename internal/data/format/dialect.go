package format

import "github.com/millrace/millrace/internal/data/batch"

// A Dialect is how the first file of an input is read. Each format fills in what applies to it.
type Dialect struct {
	Format      string `json:"format"`
	Files       int    `json:"files,omitempty"`
	Compression string `json:"compression,omitempty"`
	Encoding    string `json:"encoding,omitempty"`
	Delimiter   string `json:"delimiter,omitempty"`
	Quote       string `json:"quote,omitempty"`
	Escape      string `json:"escape,omitempty"`
	// Decimal is set if numbers have a comma for their mark.
	Decimal string `json:"decimal,omitempty"`
	// Header is nil in a format that has none. HeaderLine is 0 in a file that has none.
	Header     *bool    `json:"header,omitempty"`
	HeaderLine int64    `json:"header_line,omitempty"`
	Sheet      string   `json:"sheet,omitempty"`
	Sheets     []string `json:"sheets,omitempty"`
}

// Dialect returns what sampling has found.
func (in *Input) Dialect() Dialect {
	d := in.dialect
	d.Format, d.Files = in.format.Name, len(in.files)
	if in.format.Table && in.format.OpenGrid == nil {
		d.Header = new(d.HeaderLine > 0)
	}
	for _, t := range in.types {
		if t.decimalComma {
			d.Decimal = ","
		}
	}
	return d
}

// SampledKind returns the kind that the sample has given the cells of a column of text, or Null.
func (in *Input) SampledKind(column string) batch.Kind {
	if in.format.Unpack != nil { // its cells have kinds of their own
		return batch.Null
	}
	return in.types[batch.Fold(column)].kind
}

// found returns where to note how a file is read. Only what sampling notes of the first is kept.
func (in *Input) found(file string) *Dialect {
	if in.types != nil || file != in.files[0].Name {
		return new(Dialect)
	}
	return &in.dialect
}

// Found returns where a format notes how it reads the file.
func (f *File) Found() *Dialect { return f.in.found(f.Name) }
