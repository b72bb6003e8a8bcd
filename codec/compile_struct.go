package codec

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// field is a struct's field with what its tag says.
type field struct {
	reflect.StructField
	modifiers
	skip, enum, extension bool
	sizeOf                string
	tag                   *uint64
	discriminator         *Discriminator
}

func (f *field) op(parent op) op {
	return op{typ: f.Type, offset: parent.offset + int(f.Offset), path: parent.path + "." + f.Name}
}

func (f *field) integer(parent op) *integer {
	return &integer{parent.offset + int(f.Offset), int(f.Type.Size()), f.Type.Kind() <= reflect.Int64, f.Name}
}

func parseField(format Format, of reflect.StructField) (field, *typeError) {
	f := field{StructField: of}
	f.skip = strings.TrimSpace(of.Tag.Get("borsh_skip")) == "true"
	f.enum = strings.TrimSpace(of.Tag.Get("borsh_enum")) == "true"
	for word := range strings.FieldsSeq(of.Tag.Get("bin")) {
		switch key, arg, _ := strings.Cut(word, "="); {
		case word == "-" || word == "skip":
			f.skip = true
		case word == "optional" || word == "option":
			f.optionTag, f.spl = format.optionTagSize(), false
		case word == "coption" || word == "spl_coption":
			f.optionTag, f.spl = splTagSize, word == "spl_coption"
		case word == "big" || word == "little":
			f.big = word == "big"
		case word == "binary_extension":
			f.extension = true
		case word == "enum":
			f.enum = true
		case key == "sizeof" && arg != "":
			f.sizeOf = arg
		case key == "discriminator" && strings.Contains(arg, ":"):
			namespace, name, _ := strings.Cut(arg, ":")
			f.discriminator = new(NewDiscriminator(namespace, name))
		default:
			tag, err := strconv.ParseUint(arg, 0, 64)
			if key != "tag" || err != nil {
				return f, unsupported("%q in the bin tag; its words, separated by spaces, are optional, coption, spl_coption, "+
					"sizeof=Field, big, little, binary_extension, -, enum, tag=Number and discriminator=namespace:name", word)
			}
			f.tag = &tag
		}
	}
	return f, nil
}

// encodedFields leaves out the unexported and the skipped, unless that would
// lose data which the type's author is likely to expect on the wire.
func encodedFields(format Format, t reflect.Type) ([]field, *typeError) {
	var fields []field
	hidden := false
	for of := range t.Fields() {
		f, err := parseField(format, of)
		switch {
		case err != nil:
			return nil, err.under("." + of.Name)
		case f.skip:
		case f.IsExported() || f.discriminator != nil && f.Type.Size() == 0:
			fields = append(fields, f)
		case f.Anonymous && f.Type.Size() > 0 || f.Tag.Get("bin") != "" || f.enum:
			return nil, unsupported(`an unexported field is not encoded; export it if the data holds it, and otherwise tag it bin:"-"`).under("." + of.Name)
		default:
			hidden = hidden || f.Type.Size() > 0
		}
	}
	if hidden && len(fields) == 0 {
		return nil, unsupported("%v has no exported field; pass functions that write and read it to codec.Register", t)
	}
	return fields, nil
}

func (b *builder) structure(o op) *typeError {
	switch fpName(o.typ) {
	case "Either":
		return b.either(o)
	case "Result":
		return b.result(o)
	}
	fields, err := encodedFields(b.format, o.typ)
	if err != nil {
		return err
	}
	if len(fields) > 0 && fields[0].enum {
		return b.enum(o, fields[0], fields[1:])
	}
	counts := map[string]*integer{}
	for i, f := range fields {
		err := checkField(fields, i)
		if err == nil {
			err = b.field(o, f, counts[f.Name])
		}
		if err != nil {
			return err.under("." + f.Name)
		}
		if f.sizeOf != "" {
			counts[f.sizeOf] = f.integer(o)
		}
	}
	return nil
}

func checkField(fields []field, i int) *typeError {
	f := fields[i]
	isCounted := func(later field) bool {
		return later.Name == f.sizeOf && later.Type.Kind() == reflect.Slice && later.optionTag == 0 && !encodesItself(later.Type)
	}
	switch {
	case f.enum:
		return unsupported("an enum's tag must be its first field")
	case f.tag != nil:
		return unsupported("tag= is for the variants of an enum")
	case f.discriminator != nil && (f.Type.Size() > 0 || f.modifiers != modifiers{}):
		return unsupported("discriminator= stands alone, on a field of type struct{} or on a variant")
	case i > 0 && fields[i-1].extension && !f.extension:
		return unsupported("the fields tagged binary_extension must come last")
	case f.sizeOf != "" && !isInteger(f.Type):
		return unsupported("sizeof= is for integers of a fixed width, not for %v", f.Type)
	case f.sizeOf != "" && !slices.ContainsFunc(fields[i+1:], isCounted):
		return unsupported("sizeof=%s must name a later slice that is not optional and does not encode itself", f.sizeOf)
	}
	return nil
}

func (b *builder) field(parent op, f field, count *integer) (err *typeError) {
	o := f.op(parent)
	if f.extension {
		marker := len(b.ops)
		b.ops = append(b.ops, op{kind: opExtension, offset: o.offset, elem: layoutOf(f.Type)})
		defer func() { b.ops[marker].size, b.sealed = len(b.ops)-marker-1, len(b.ops) }()
	}
	if f.discriminator != nil {
		b.ops = append(b.ops, op{kind: opConstant, size: 8, constant: f.discriminator.tag(), path: parent.path})
		return nil
	}
	if err = b.value(o, f.modifiers); err == nil && count != nil {
		b.ops[len(b.ops)-1].count = count
	}
	return err
}
