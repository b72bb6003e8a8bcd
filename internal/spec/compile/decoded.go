package compile

import "sync"

const (
	worthKeeping = 256      // bytes of JSON
	mostDecoded  = 32 << 20 // likewise, for one run
)

// decoded keeps a run's larger values in decoded form, so that a loop which
// reads one field of a large output does not parse all of it each time round.
type decoded struct {
	mu     sync.Mutex
	values map[*byte]decodedValue // by the address of the JSON, which the run never changes
	size   int
}

type decodedValue struct {
	value     any
	wasSealed bool
	asStep    func() map[string]any // withOutputKey of the value, made once; nil unless the value is kept
}

func (d *decoded) get(data []byte, decode func([]byte) (decodedValue, error)) (decodedValue, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if value, ok := d.values[&data[0]]; ok {
		return value, nil
	}
	value, err := decode(data)
	if err != nil {
		return value, err
	}
	value.asStep = sync.OnceValue(func() map[string]any { return withOutputKey(value.value) })
	d.size += len(data)
	if d.values == nil || d.size > mostDecoded {
		d.values = map[*byte]decodedValue{}
		d.size = len(data)
	}
	d.values[&data[0]] = value
	return value, nil
}
