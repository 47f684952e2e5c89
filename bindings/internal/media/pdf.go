package media

import (
	"bytes"
	"compress/zlib"
	"encoding/ascii85"
	"errors"
	"io"
	"strconv"
)

// mostInflated bounds the work on streams that are small in the file and huge when decompressed.
const mostInflated = 64 << 20

// A pdf is the objects of a file. They are found by reading from start to end and not through the
// cross-reference table, whose offsets are often wrong in files that readers still open.
type pdf struct {
	// objects holds the last definition of each, which is the one that an edited file uses.
	objects   map[reference]any
	streams   []stream
	root      any
	encrypted bool
	// budget is the number of bytes that may still be decompressed.
	budget int
}

type stream struct {
	dictionary
	data []byte
}

func readPDF(data []byte) *pdf {
	p := &pdf{objects: map[reference]any{}, budget: mostInflated}
	l := lexer{rest: data}
	var before [2]any
	for len(l.rest) > 0 {
		value := l.value(0)
		switch word, _ := value.(keyword); word {
		case "trailer":
			p.noteTrailer(l.value(0))
		case "obj":
			if number, ok := before[0].(int); ok {
				p.readObject(&l, reference(number))
			}
		}
		before = [2]any{before[1], value}
	}
	return p
}

func (p *pdf) readObject(l *lexer, number reference) {
	value := l.value(0)
	p.objects[number] = value
	fields, ok := value.(dictionary)
	if !ok {
		return
	}
	length, _ := p.resolve(fields["Length"]).(int)
	data, ok := l.stream(length)
	if !ok {
		return
	}
	switch kind, _ := fields["Type"].(name); kind {
	case "XRef":
		p.noteTrailer(fields)
	case "ObjStm":
		p.readObjectStream(stream{fields, data})
	default:
		p.streams = append(p.streams, stream{fields, data})
	}
}

func (p *pdf) noteTrailer(value any) {
	fields, _ := value.(dictionary)
	if fields["Root"] != nil {
		p.root = fields["Root"]
	}
	p.encrypted = p.encrypted || fields["Encrypt"] != nil
}

// readObjectStream reads compressed objects. They follow a list of their numbers and offsets, in its order.
func (p *pdf) readObjectStream(s stream) {
	data := p.decode(s)
	first, _ := p.resolve(s.dictionary["First"]).(int)
	if first <= 0 || first > len(data) {
		return
	}
	list, body := bytes.Fields(data[:first]), data[first:]
	for i, end := len(list)/2-1, len(body); i >= 0; i-- {
		number, numberErr := strconv.Atoi(string(list[2*i]))
		start, startErr := strconv.Atoi(string(list[2*i+1]))
		if numberErr == nil && startErr == nil && start >= 0 && start < end {
			p.objects[reference(number)] = (&lexer{rest: body[start:end]}).value(0)
			end = start
		}
	}
}

// decode returns as much of a stream as can be read, which is nothing under a filter that it does not know.
func (p *pdf) decode(s stream) []byte {
	filter := p.resolve(s.dictionary["Filter"])
	filters, isList := filter.([]any)
	if !isList && filter != nil {
		filters = []any{filter}
	}
	data := s.data
	for _, filter := range filters {
		var reader io.Reader
		switch kind, _ := filter.(name); kind {
		case "FlateDecode":
			var err error
			if reader, err = zlib.NewReader(bytes.NewReader(data)); err != nil {
				return nil
			}
		case "ASCII85Decode":
			data, _, _ = bytes.Cut(data, []byte("~>"))
			reader = ascii85.NewDecoder(bytes.NewReader(data))
		default:
			return nil
		}
		data, _ = io.ReadAll(io.LimitReader(reader, int64(p.budget))) // Readers take a stream with a wrong checksum.
		p.budget -= len(data)
	}
	return data
}

func (p *pdf) resolve(value any) any {
	if number, ok := value.(reference); ok {
		return p.objects[number]
	}
	return value
}

func (p *pdf) field(of any, key name) any {
	fields, _ := p.resolve(of).(dictionary)
	return p.resolve(fields[key])
}

func (p *pdf) pages() (int, error) {
	if p.encrypted {
		return 0, errors.New("is an encrypted PDF, which models cannot read: save a copy without its password or restrictions")
	}
	count, ok := p.field(p.field(p.root, "Pages"), "Count").(int)
	if !ok || count < 1 {
		return 0, errors.New("is a damaged PDF, or only part of one, since no pages can be found in it: save it again")
	}
	return count, nil
}

// textBytes returns the size of the strings that the pages draw.
func (p *pdf) textBytes() (size int) {
	for _, s := range p.streams {
		// The rest are images, fonts, colour profiles and embedded files.
		subtype, _ := s.dictionary["Subtype"].(name)
		if subtype != "Form" && (subtype != "" || s.dictionary["Type"] != nil || s.dictionary["Length1"] != nil || s.dictionary["N"] != nil) {
			continue
		}
		l, inText := lexer{rest: p.decode(s)}, false
		for len(l.rest) > 0 {
			switch token := l.token().(type) {
			case keyword:
				inText = token == "BT" || inText && token != "ET"
			case stringSize:
				if inText {
					size += int(token)
				}
			}
		}
	}
	return size
}
