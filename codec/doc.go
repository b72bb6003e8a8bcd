// Package codec reads and writes the binary formats Borsh, bincode, Bin and
// compact-u16, for exchanging data with Rust and Solana programs.
//
// [Marshal] and [Unmarshal] compile each type once into a plan, in which
// neighbouring plain fields and slices of plain values are single copies. An
// [Encoder] and a [Decoder] take one value or primitive at a time, a [Cursor] and
// a [ReadCursor] serve hand-written code, and [ViewAs] skips the copy too.
//
// All four formats write numbers little-endian at their full width, and describe
// nothing: the reader must know what comes next. They differ in lengths and tags:
//
//	                Borsh  Bincode  Bin      CompactU16
//	slice, map      u32    u64      uvarint  compact-u16
//	string          u32    u64      u64      compact-u16
//	option tag      u8     u8       u32      u8
//	enum tag        u8     u32      u8       u8
//	Result's Ok     1      0        1        1
//
// # Types
//
// Supported are bools, integers of a stated width, [Uint128], [Int128], floats,
// strings, arrays, slices, maps (sorted by key; a set is a map to struct{}),
// structs (their exported fields, in order), fp.Option, fp.Result (an Err is its
// message), fp.Either, a [Marshaler] or [Unmarshaler], and what was given to
// [Register] or [RegisterVariant]. A pointer stands for its target, like Rust's
// Box, and nil for the zero value. Any other type is an [ErrUnsupported] that
// names the field.
//
// Like the Rust crates, Borsh and Bincode refuse a string that is not UTF-8, and
// Borsh a NaN. The primitives of Encoder and Decoder carry both as they are.
//
// # Struct tags
//
// The words of a `bin:"…"` tag, separated by spaces:
//
//	optional          an option tag comes first; nil or the zero value is None
//	coption           the same with a u32 tag
//	spl_coption       as in SPL token accounts: a u32 tag, then the payload's bytes
//	                  even for None; on a pointer or an fp.Option of a fixed size
//	sizeof=F          this integer is the length of the later slice F, which has no other
//	big               a big-endian number (in Borsh only a 128-bit one)
//	binary_extension  a last field that the input may end before
//	-                 not encoded; also `borsh_skip:"true"`
//	enum              on the first field: it holds the tag, and the rest are the
//	                  variants; also `borsh_enum:"true"`
//	tag=N             this variant's tag; the next one's is N+1
//	discriminator=P   on a struct{} field or a variant: see [Discriminator]
//
// # Hostile input
//
// Decoding never panics. A length is checked against the bytes left before
// anything is allocated, and the bounds that an [Option] adjusts are always on.
package codec
