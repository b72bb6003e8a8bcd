package xlsx

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A workbook is what the cells of all sheets refer to.
type workbook struct {
	*archive
	sheets   []sheetEntry
	from1904 bool
	// uncalculated says that its writer has asked for all formulas to be worked out when it is opened.
	uncalculated bool
	links        []link

	meanings []meaning // by style
	// The shared strings lie one after another in texts.
	texts    []byte
	textEnds []uint32
}

type sheetEntry struct {
	name, part string
	hidden     bool
}

// A link is a relationship of one part to another.
type link struct{ id, kind, part string }

func readWorkbook(a *archive) (*workbook, error) {
	main, err := findMainPart(a)
	if err != nil {
		return nil, err
	}
	w := &workbook{archive: a}
	if w.links, err = readLinks(a, main); err != nil {
		return nil, err
	}
	byID := map[string]link{}
	for _, l := range w.links {
		byID[l.id] = l
	}
	return w, a.eachStart(main, func(s *scanner) {
		switch s.name {
		case "workbookPr":
			w.from1904 = w.from1904 || s.flag("date1904")
		case "calcPr":
			w.uncalculated = s.flag("fullCalcOnLoad")
		case "sheet":
			l, isLinked := byID[s.attribute("id")]
			if !isLinked || l.kind == "worksheet" { // and not a chart
				w.sheets = append(w.sheets, sheetEntry{s.attribute("name"), l.part, isHidden(s.attribute("state"))})
			}
		}
	})
}

func isHidden(state string) bool { return state != "" && state != "visible" }

func findMainPart(a *archive) (string, error) {
	main := "xl/workbook.xml"
	if a.parts["_rels/.rels"] != nil {
		links, err := readLinks(a, "")
		if err != nil {
			return "", err
		}
		main = partOfKind(links, "officeDocument")
	}
	switch {
	case a.parts["content.xml"] != nil || strings.HasSuffix(main, ".bin"):
		return "", a.file.Refusef(0, "the file is an .ods or an .xlsb", "open it in a spreadsheet and save it as .xlsx")
	case a.parts[partKey(main)] == nil:
		return "", a.file.Refusef(0, "the file is a zip archive, but no xlsx workbook",
			"give it a name that ends in .zip to read the files in it, or fetch it again")
	}
	return main, nil
}

// readLinks takes "" for the archive itself.
func readLinks(a *archive, part string) (links []link, err error) {
	dir, name := path.Split(part)
	err = a.eachStart(dir+"_rels/"+name+".rels", func(s *scanner) {
		if s.name != "Relationship" {
			return
		}
		target := s.attribute("Target")
		if !strings.HasPrefix(target, "/") {
			target = path.Join(dir, target)
		}
		links = append(links, link{s.attribute("Id"), path.Base(s.attribute("Type")), strings.TrimPrefix(target, "/")})
	})
	return links, err
}

func partOfKind(links []link, kind string) string {
	for _, l := range links {
		if l.kind == kind {
			return l.part
		}
	}
	return ""
}

func (w *workbook) chooseSheet() (sheetEntry, error) {
	wanted := w.file.Options.Sheet
	at := slices.IndexFunc(w.sheets, func(s sheetEntry) bool { return wanted == "" || s.name == wanted })
	if at < 0 {
		at = slices.IndexFunc(w.sheets, func(s sheetEntry) bool { return strings.EqualFold(strings.TrimSpace(s.name), wanted) })
	}
	switch {
	case len(w.sheets) == 0:
		return sheetEntry{}, w.file.Refusef(0, "the file has no sheet of cells", "check that it is the right one")
	case at < 0:
		return sheetEntry{}, w.file.Refusef(0, fmt.Sprintf("there is no sheet %q", wanted),
			"set %s to one of %s", sheetOption, listSheets(w.sheets))
	case wanted == "" && w.sheets[0].hidden:
		w.file.Warnf(0, "the first sheet is read though it is hidden (%s chooses among %s)", sheetOption, listSheets(w.sheets))
	case wanted == "" && slices.ContainsFunc(w.sheets[1:], w.showsValues):
		w.file.Warnf(0, "only the first sheet is read (%s chooses among %s)", sheetOption, listSheets(w.sheets))
	}
	return w.sheets[at], nil
}

// showsValues passes over damage, which does not matter in a sheet that is not read.
func (w *workbook) showsValues(sheet sheetEntry) bool {
	const enough = 1 << 20 // an empty sheet is far shorter
	s, err := w.open(sheet.part, mostSheetBytes)
	if sheet.hidden || err != nil {
		return !sheet.hidden
	}
	for s.next() {
		if s.starts("v") || s.starts("is") || s.taken > enough {
			return true
		}
	}
	return false
}

func listSheets(sheets []sheetEntry) string {
	const most = 50
	var names []string
	for _, s := range sheets[:min(len(sheets), most)] {
		names = append(names, strconv.Quote(s.name))
	}
	if len(sheets) > most {
		names = append(names, fmt.Sprintf("and %d more", len(sheets)-most))
	}
	return strings.Join(names, ", ")
}

// readTexts passes over a part that is linked and missing. That shows if a cell needs it.
func (w *workbook) readTexts() error {
	w.textEnds = []uint32{0}
	part := cmp.Or(partOfKind(w.links, "sharedStrings"), "xl/sharedStrings.xml")
	stored := w.parts[partKey(part)]
	if stored == nil {
		return nil
	}
	return w.eachStart(part, func(s *scanner) {
		if w.texts == nil { // the size has passed the limits, and growing by steps would leave much garbage
			w.texts = make([]byte, 0, stored.UncompressedSize64*2/3)
		}
		if s.name == "si" {
			w.texts = s.appendRichText(w.texts, "si")
			w.textEnds = append(w.textEnds, uint32(len(w.texts)))
		}
	})
}

func (w *workbook) sharedText(index string) ([]byte, bool) {
	i, err := strconv.Atoi(index)
	if err != nil || i < 0 || i >= len(w.textEnds)-1 {
		return nil, false
	}
	return w.texts[w.textEnds[i]:w.textEnds[i+1]], true
}
