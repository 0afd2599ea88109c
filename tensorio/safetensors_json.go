package tensorio

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"
)

const (
	jsonSpace = " \t\r\n"
	// jsonMaxSizes bounds a shape in a header. NumPy and PyTorch stop there too.
	jsonMaxSizes = 64
)

// headerParser goes token by token, since json.Unmarshal would let a repeated key
// win, ignore the case of keys, and take null for 0.
type headerParser struct{ *json.Decoder }

func parseSafetensorsHeader(header []byte) (records []record, metadata map[string]string, err error) {
	if !utf8.Valid(header) {
		return nil, nil, fmt.Errorf("%w: the header is not valid UTF-8", ErrFormat)
	}
	p := headerParser{json.NewDecoder(bytes.NewReader(header))}
	p.UseNumber()
	err = p.object(func(key string) (err error) {
		if key == metadataKey {
			metadata, err = p.metadata()
			return err
		}
		r, err := p.record(key)
		records = append(records, r)
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%w: in the header: %w", ErrFormat, err)
	}
	if rest := bytes.TrimLeft(header[p.InputOffset():], jsonSpace); len(rest) > 0 {
		return nil, nil, fmt.Errorf("%w: the header should be padded with spaces, and has %.16q", ErrFormat, rest)
	}
	return records, metadata, nil
}

func (p headerParser) record(name string) (record, error) {
	r := record{name: name}
	err := p.object(func(key string) (err error) {
		switch key {
		case "dtype":
			r.Type, err = nextToken[string](p, "a string")
		case "shape":
			r.Shape, err = p.sizes()
		case "data_offsets":
			r.Offsets, err = p.sizes()
		default:
			err = cutShort(p.Decode(new(json.RawMessage)))
		}
		return err
	})
	if err == nil && (r.Type == "" || r.Shape == nil || len(r.Offsets) != 2) {
		err = fmt.Errorf("a tensor needs a %q, a %q and two %q", "dtype", "shape", "data_offsets")
	}
	return r, err
}

func (p headerParser) metadata() (map[string]string, error) {
	token, err := p.Token()
	if token == nil { // some writers put null
		return nil, cutShort(err)
	}
	if token != json.Delim('{') {
		return nil, unexpected(token, "an object")
	}
	metadata := map[string]string{}
	return metadata, p.fields(func(key string) (err error) {
		metadata[key], err = nextToken[string](p, "a string")
		return err
	})
}

// object calls value to parse what follows each key.
func (p headerParser) object(value func(key string) error) error {
	if err := p.delimiter('{', "an object"); err != nil {
		return err
	}
	return p.fields(value)
}

func (p headerParser) fields(value func(key string) error) error {
	seen := map[string]bool{}
	for p.More() {
		key, err := nextToken[string](p, "a key")
		if err != nil {
			return err
		}
		if seen[key] {
			return fmt.Errorf("the key %.100q is repeated", key)
		}
		seen[key] = true
		if err := value(key); err != nil {
			return fmt.Errorf("%.100q: %w", key, err)
		}
	}
	return p.delimiter('}', "a closing brace")
}

func (p headerParser) sizes() ([]int, error) {
	if err := p.delimiter('[', "an array"); err != nil {
		return nil, err
	}
	sizes := []int{}
	for p.More() {
		if len(sizes) == jsonMaxSizes {
			return nil, fmt.Errorf("there are more than %d numbers", jsonMaxSizes)
		}
		number, err := nextToken[json.Number](p, "a number")
		if err != nil {
			return nil, err
		}
		size, err := strconv.ParseUint(string(number), 10, strconv.IntSize-1)
		if err != nil {
			return nil, fmt.Errorf("%.32s is negative, is not whole or overflows int", number)
		}
		sizes = append(sizes, int(size))
	}
	return sizes, p.delimiter(']', "a closing bracket")
}

func (p headerParser) delimiter(want json.Delim, what string) error {
	got, err := nextToken[json.Delim](p, what)
	if err == nil && got != want {
		return unexpected(got, what)
	}
	return err
}

func nextToken[T string | json.Number | json.Delim](p headerParser, what string) (T, error) {
	token, err := p.Token()
	value, fits := token.(T)
	if err == nil && !fits {
		err = unexpected(token, what)
	}
	return value, cutShort(err)
}

func unexpected(token json.Token, what string) error {
	if token == nil {
		token = "null"
	}
	return fmt.Errorf("%s was expected, not %.32s", what, fmt.Sprint(token))
}

// cutShort keeps the end of the JSON from passing for the clean end of a stream.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
