package codec_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/fp"
)

type pubkey = [32]byte

type tokenAccount struct {
	Mint, Owner     pubkey
	Amount          uint64
	Delegate        fp.Option[pubkey] `bin:"spl_coption"`
	State           uint8
	IsNative        *uint64 `bin:"spl_coption"`
	DelegatedAmount uint64
	CloseAuthority  *pubkey `bin:"spl_coption"`
}

type tokenMint struct {
	MintAuthority   *pubkey `bin:"spl_coption"`
	Supply          uint64
	Decimals        uint8
	IsInitialized   bool
	FreezeAuthority fp.Option[pubkey] `bin:"spl_coption"`
}

// What getAccountInfo returned for an account that holds USDC, and for USDC's mint.
const (
	usdcAccount = "xvp6877brTo9ZfNqq8l0MbG75MLS9uDkfKYCA0UvXWEn97kEVYkyppO43UtuZxDeKV73hCs+rPNfzL6PmRAKxebSAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	usdcMint    = "AQAAAJj+huiNm+Lqi8HMpIeLKYjCQPUrhCS/tA7Rot3LXhmbFjeJUm2gHQAGAQEAAABicKqKWcWUBbRShshncubNEm6bil06OFNtN/e0FOi2Zw=="
)

func unbase64(t *testing.T, text string, size int) []byte {
	t.Helper()
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(data) != size {
		t.Fatalf("%d bytes, %v", len(data), err)
	}
	return data
}

// The offsets are those of Pack for Account and Mint, in the token program's state.rs.
func TestRealSPLAccounts(t *testing.T) {
	account, mint := unbase64(t, usdcAccount, 165), unbase64(t, usdcMint, 82)
	held := tokenAccount{Mint: pubkey(account), Owner: pubkey(account[32:]), Amount: 53_990, State: 1}
	usdc := tokenMint{new(pubkey(mint[4:])), binary.LittleEndian.Uint64(mint[36:]), 6, true, fp.Some(pubkey(mint[50:]))}

	full, filled := held, bytes.Clone(account)
	full.Delegate, filled[72], filled[76] = fp.Some(pubkey{7}), 1, 7
	full.IsNative, filled[109] = new(uint64(0)), 1
	full.DelegatedAmount, filled[121] = 8, 8
	full.CloseAuthority, filled[129], filled[164] = &pubkey{31: 9}, 1, 9
	for _, f := range formats {
		wire(t, f, held, hex.EncodeToString(account))
		wire(t, f, full, hex.EncodeToString(filled))
		wire(t, f, usdc, hex.EncodeToString(mint))
	}
}

func TestSPLNoneIgnoresItsStalePayload(t *testing.T) {
	data := unbase64(t, usdcMint, 82)
	var mint tokenMint
	if err := codec.Unmarshal(codec.Borsh, data, &mint); err != nil {
		t.Fatal(err)
	}
	want := tokenMint{Supply: mint.Supply, Decimals: 6, IsInitialized: true}
	data[0], data[46] = 0, 0 // all that the program does to revoke both authorities
	if err := codec.Unmarshal(codec.Borsh, data, &mint); mint != want || err != nil {
		t.Errorf("got %+v, %v", mint, err)
	}
	dirty := bytes.Repeat([]byte{0xee}, 82)
	clear(data[:36])
	clear(data[46:])
	if _, err := codec.MarshalInto(codec.Borsh, dirty, &mint); !bytes.Equal(dirty, data) || err != nil {
		t.Errorf("wrote %x, %v", dirty, err)
	}
	data[47] = 1
	wantError(t, codec.Unmarshal(codec.Borsh, data, &mint), codec.ErrInvalid, "at byte 46 in tokenMint.FreezeAuthority")
}

type splField[T any] struct {
	Field T `bin:"spl_coption"`
}

type splChain struct {
	Next *splChain `bin:"spl_coption"`
}

func TestSPLOptionsNeedAFixedSize(t *testing.T) {
	wire(t, codec.Bin, []splField[*splField[*bool]]{{}, {&splField[*bool]{new(true)}}}, "02 00000000 0000000000 01000000 0100000001")
	wantError(t, codec.Unmarshal(codec.Borsh, make([]byte, 30), new([9]splField[*uint8])), io.ErrUnexpectedEOF, "[6].Field")
	wantError(t, codec.Unmarshal(codec.Bin, []byte{2, 0, 0, 0, 0, 0, 0, 0, 0}, new([]splField[*uint8])), io.ErrUnexpectedEOF, "a length of 2")
	type extended struct {
		A uint8 `bin:"binary_extension"`
	}
	for want, s := range map[string]subject{
		"uint64 cannot tell None": of[splField[uint64]](),
		"string is not one":       of[splField[*string]](),
		"[]uint8 is not one":      of[splField[fp.Option[[]byte]]](),
		"doubled is not one":      of[splField[*doubled]](),
		"extended is not one":     of[splField[*extended]](),
		"always contains itself":  of[splChain](),
	} {
		wantError(t, s.unmarshal(codec.Borsh, nil, s.fresh()), codec.ErrUnsupported, want)
	}
}

func TestTheAdviceForAnSPLAccountIsItsTag(t *testing.T) {
	type withCOption struct {
		Start    [72]byte
		Delegate *pubkey `bin:"coption"`
		State    uint8
	}
	type withOptional struct {
		Start    [72]byte
		Delegate *pubkey `bin:"optional"`
		State    uint8
	}
	data := unbase64(t, usdcAccount, 165)
	for _, c := range []struct {
		err   error
		hints bool
	}{
		{codec.Unmarshal(codec.Borsh, data, new(withCOption)), true},
		{codec.Unmarshal(codec.Bin, data, new(withOptional)), true},
		{codec.Unmarshal(codec.Borsh, append(data, 0), new(tokenAccount)), false},
	} {
		wantError(t, c.err, codec.ErrInvalid, "the value ends here")
		if text := c.err.Error(); strings.Contains(text, "AllowTrailing") || strings.Contains(text, "spl_coption") != c.hints {
			t.Errorf("wrong advice: %v", c.err)
		}
	}
}
