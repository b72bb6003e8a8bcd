package xlsx

import (
	"context"
	"errors"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/storage"
)

var errListed = errors.New("the sheets are listed")

// Sheets lists those of the first workbook that a path names. It reads no cell.
func Sheets(ctx context.Context, path string, opts format.ReadOptions) (names []string, _ error) {
	lister := *Format
	lister.Unpack = func(stored storage.File, file *format.File) (format.Unpacked, error) {
		archive, err := openArchive(stored, file)
		if err != nil {
			return nil, err
		}
		w, err := readWorkbook(archive)
		if err != nil {
			return nil, err
		}
		names = w.sheetNames()
		return nil, errListed
	}
	if _, err := format.Open(ctx, &lister, path, opts); !errors.Is(err, errListed) {
		return nil, err
	}
	return names, nil
}

func (w *workbook) sheetNames() (names []string) {
	for _, sheet := range w.sheets {
		names = append(names, sheet.name)
	}
	return names
}
