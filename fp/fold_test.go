package fp_test

import (
	"io"
	"strconv"
	"testing"

	"github.com/millrace/millrace/fp"
)

func TestFold(t *testing.T) {
	same(t, fp.Fold(fp.Some(0), strconv.Itoa, error.Error), "0")
	same(t, fp.Fold(fp.None[int](), strconv.Itoa, error.Error), fp.ErrNone.Error())
	same(t, fp.Fold[error, int, string](fp.Ok(1), strconv.Itoa, error.Error), "1")
	same(t, fp.Fold(fp.Err[int](io.EOF), strconv.Itoa, error.Error), "EOF")
	same(t, fp.Fold(fp.Right[string](2), strconv.Itoa, strconv.Quote), "2")
	same(t, fp.Fold(fp.Left[string, int]("a"), strconv.Itoa, strconv.Quote), `"a"`)
	result := fp.Ok(7)
	same(t, testing.AllocsPerRun(10, func() { fp.Fold(result, strconv.Itoa, error.Error) }), 0)
}
