package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/millrace/millrace/codec"
)

const positionVersion = 1

// A position of Partitions is a version, the topic's id, and then a place for each partition.
type place struct {
	number int32
	next   int64 // the offset to read
	end    int64 // of the input under StopAtEnd
}

func appendPosition(dst []byte, id [16]byte, partitions []*partition) []byte {
	dst = append(append(dst, positionVersion), id[:]...)
	for _, p := range partitions {
		dst = binary.AppendUvarint(dst, uint64(p.number))
		dst = binary.AppendUvarint(dst, uint64(p.next))
		dst = binary.AppendUvarint(dst, uint64(p.end))
	}
	return dst
}

func decodePosition(saved []byte) (id [16]byte, places map[int32]place, err error) {
	if len(saved) > 0 && saved[0] > positionVersion {
		return id, nil, fmt.Errorf("the checkpoint has a Kafka position of version %d, "+
			"and this version of Millrace reads up to %d; upgrade it", saved[0], positionVersion)
	}
	errForeign := errors.New("the checkpoint was not made by reading fixed Kafka partitions; " + startAfresh)
	if len(saved) <= len(id) || saved[0] != positionVersion {
		return id, nil, errForeign
	}
	d, places := codec.NewDecoder(codec.Bin, saved[1+copy(id[:], saved[1:]):]), map[int32]place{}
	for d.Remaining() > 0 && d.Err() == nil {
		p := place{int32(d.ReadUvarint()), int64(d.ReadUvarint()), int64(d.ReadUvarint())}
		places[p.number] = p
	}
	if d.Err() != nil {
		return id, nil, errForeign
	}
	return id, places, nil
}
