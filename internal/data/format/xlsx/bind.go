package xlsx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"
)

// partTime is the same for all parts, so that the same rows make the same file.
var partTime = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

// Bind has excelize make a workbook of empty sheets, and copies it with ours in their place.
func (b *binder) Bind(ctx context.Context, file io.Writer) error {
	if err := b.catchUp(); err != nil {
		return err
	}
	empty, err := emptyWorkbook(b.sheets)
	if err != nil {
		return err
	}
	sheets := map[string]*outputSheet{}
	for i, s := range b.sheets {
		sheets[fmt.Sprintf("xl/worksheets/sheet%d.xml", i+1)] = s
	}
	w := zip.NewWriter(file)
	w.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) { return &deflater{out: out}, nil })
	for _, part := range slices.SortedFunc(slices.Values(empty.File), byName) {
		to, err := w.CreateHeader(&zip.FileHeader{Name: part.Name, Method: zip.Deflate, Modified: partTime})
		if err != nil {
			return err
		}
		if s := sheets[part.Name]; s != nil {
			err = b.writeSheet(ctx, to, s)
		} else {
			err = copyPart(to, part)
		}
		if err != nil {
			return err
		}
	}
	b.sheets, b.noted = nil, 0 // the spool is emptied if more is to come
	return w.Close()
}

// byName puts the list of content types first, by which programs know the kind of a file.
func byName(a, b *zip.File) int { return strings.Compare(a.Name, b.Name) }

func copyPart(to io.Writer, part *zip.File) error {
	from, err := part.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	_, err = io.Copy(to, from)
	return err
}

func emptyWorkbook(sheets []*outputSheet) (*zip.Reader, error) {
	f := excelize.NewFile()
	defer f.Close()
	errs := []error{f.SetDocProps(&excelize.DocProperties{Creator: "Millrace"}), f.SetSheetName(DefaultSheet, sheets[0].name)}
	for _, s := range sheets[1:] {
		_, err := f.NewSheet(s.name)
		errs = append(errs, err)
	}
	for style := generalStyle + 1; style <= scaleStyle+mostScale; style++ {
		_, err := f.NewStyle(describeStyle(style))
		errs = append(errs, err)
	}
	data, err := f.WriteToBuffer()
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(data.Bytes()), int64(data.Len()))
}

func describeStyle(style int) *excelize.Style {
	switch {
	case style == headerStyle:
		return &excelize.Style{Font: &excelize.Font{Bold: true, Family: "Calibri", Size: 11}}
	case style < scaleStyle:
		return &excelize.Style{CustomNumFmt: new(timeFormats[style])}
	}
	return &excelize.Style{CustomNumFmt: new(strings.TrimSuffix("0."+strings.Repeat("0", style-scaleStyle), "."))}
}
