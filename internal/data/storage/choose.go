package storage

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/millrace/millrace/internal/base/fault"
)

// memberName undoes the habits of old and of Windows's archivers.
func memberName(stored string) string {
	if !utf8.ValidString(stored) {
		stored, _ = charmap.CodePage437.NewDecoder().String(stored) // every byte has a meaning there
	}
	return strings.TrimLeft(path.Clean(strings.ReplaceAll(stored, `\`, "/")), "/")
}

// isLitter reports whether a name or a glob has a part that is hidden, or that an archiver or Excel added.
func isLitter(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "__MACOSX" || strings.HasPrefix(part, "~$") || strings.HasPrefix(part, ".") && part != ".."
	})
}

// choose returns the members of an archive that are to be read.
func (a Access) choose(archive string, all []*member, format string) ([]*member, error) {
	glob := strings.TrimPrefix(a.Members, "./")
	if !isLitter(glob) {
		all = slices.DeleteFunc(all, func(m *member) bool { return isLitter(m.name) })
	}
	if len(all) == 0 {
		return nil, invalid(archive+" holds no files, or only hidden ones", "fetch it again")
	}
	if glob == "" {
		return a.chooseByEnding(archive, all, format)
	}
	nameOf := func(m *member) string {
		if strings.Contains(glob, "/") {
			return m.name
		}
		return path.Base(m.name) // in any folder
	}
	names := make([]string, len(all))
	for i, m := range all {
		names[i] = nameOf(m)
	}
	matches := MatchNames(glob, names)
	if matches == nil && !IsValidGlob(glob) {
		return nil, a.Wording.Errorf(fault.Invalid, fmt.Sprintf("%q is not a valid glob", glob),
			"correct %s", fault.Key("members"))
	}
	if len(matches) == 0 {
		return nil, a.Wording.Errorf(fault.Invalid,
			fmt.Sprintf("nothing in %s matches %s: it holds %s", archive, glob, someOf(all)),
			"correct %s", fault.Key("members"))
	}
	slices.Sort(matches)
	return slices.DeleteFunc(all, func(m *member) bool {
		_, matched := slices.BinarySearch(matches, nameOf(m))
		return !matched
	}), nil
}

// chooseByEnding takes the only member, or else those whose ending is the format's.
func (a Access) chooseByEnding(archive string, all []*member, format string) ([]*member, error) {
	if len(all) == 1 {
		return all, nil
	}
	var chosen, others []*member
	for _, m := range all {
		if endingFits(m.name, format) {
			chosen = append(chosen, m)
		} else {
			others = append(others, m)
		}
	}
	if chosen == nil {
		return nil, a.Wording.Errorf(fault.Invalid,
			fmt.Sprintf("%s holds %s, and their endings do not tell which to read as %s", archive, someOf(all), format),
			"choose with %s", fault.Set("members", fmt.Sprintf("%q", "*"+path.Ext(all[0].name))))
	}
	if others != nil {
		a.warnf("%s: only the %s files in it are read, and not %s (%s settles this)",
			archive, format, someOf(others), fault.Key("members"))
	}
	return chosen, nil
}

func someOf(members []*member) string {
	const most = 5
	var names []string
	for _, m := range members[:min(len(members), most)] {
		names = append(names, m.name)
	}
	if len(members) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(members)-most)
	}
	return strings.Join(names, ", ")
}
