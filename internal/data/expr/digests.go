package expr

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"

	"github.com/millrace/millrace/internal/data/batch"
)

func appendSHA256(dst, data []byte) []byte {
	sum := sha256.Sum256(data)
	return hex.AppendEncode(dst, sum[:])
}

func appendMD5(dst, data []byte) []byte {
	sum := md5.Sum(data)
	return hex.AppendEncode(dst, sum[:])
}

// digest takes text as it is, with no composing of accents, so that other programs get the same.
func digest(appendSum func(dst, data []byte) []byte) *named {
	f := writer(func(space *batch.Space, v, _ batch.Value) (_ batch.Value, err error) {
		if isNull(v) {
			return v, nil
		}
		start := len(*space)
		grown := v.AppendText(*space)
		data := grown[start:]
		if v.Kind == batch.Bytes {
			end := len(grown)
			grown, err = base64.StdEncoding.AppendDecode(grown, data)
			data = grown[end:]
		}
		*space = appendSum(grown[:start], data) // the sum takes the place of the data
		return batch.OfText(space.From(start)), err
	})
	return &named{least: 1, most: 1, function: *f.function()}
}
