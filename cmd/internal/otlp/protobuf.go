package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strings"
)

var asProtobuf = encoding{"application/x-protobuf", protobufSpan, protobufRequest}

// A message is encoded fields. Their numbers are those of trace.proto and common.proto in opentelemetry-proto.
type message []byte

func (m message) tag(field, wireType uint64) message {
	return binary.AppendUvarint(m, field<<3|wireType)
}

func (m message) varint(field, value uint64) message {
	return binary.AppendUvarint(m.tag(field, 0), value)
}

func (m message) fixed64(field, value uint64) message {
	return binary.LittleEndian.AppendUint64(m.tag(field, 1), value)
}

func (m message) bytes(field uint64, value []byte) message {
	return append(binary.AppendUvarint(m.tag(field, 2), uint64(len(value))), value...)
}

// text keeps to UTF-8, since a receiver may refuse a whole request for one string that is not.
func (m message) text(field uint64, value string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(value, "\uFFFD")))
}

func (m message) id(field uint64, inHex string) message {
	id, _ := hex.DecodeString(inHex)
	return m.bytes(field, id)
}

func (m message) attributes(field uint64, attributes Attributes) message {
	for key, value := range attributes.all() {
		var typed message
		switch value := value.(type) {
		case string:
			typed = typed.text(1, value)
		case bool:
			typed = typed.varint(2, map[bool]uint64{true: 1}[value])
		case int64:
			typed = typed.varint(3, uint64(value))
		case float64:
			typed = typed.fixed64(4, math.Float64bits(value))
		}
		m = m.bytes(field, message{}.text(1, key).bytes(2, typed))
	}
	return m
}

// field returns the first field of a number, as a varint or as bytes. It stops at a field of any other kind.
func (m message) field(wanted uint64) (uint64, message) {
	for len(m) > 0 {
		tag, tagSize := binary.Uvarint(m)
		value, valueSize := binary.Uvarint(m[max(tagSize, 0):])
		if tagSize <= 0 || valueSize <= 0 {
			break
		}
		m = m[tagSize+valueSize:]
		var held message
		if wireType := tag & 7; wireType == 2 && value <= uint64(len(m)) {
			held, m = m[:value], m[value:]
		} else if wireType != 0 {
			break
		}
		if tag>>3 == wanted {
			return value, held
		}
	}
	return 0, nil
}

func protobufSpan(s Span) []byte {
	span := message{}.id(1, s.TraceID).id(2, s.ID).id(4, s.ParentID).text(5, s.Name).varint(6, s.kind()).
		fixed64(7, nanoseconds(s.Start)).fixed64(8, nanoseconds(s.End)).attributes(9, s.Attributes)
	if s.Error != "" {
		span = span.bytes(15, message{}.text(2, s.Error).varint(3, statusError))
	}
	return span
}

func protobufRequest(resource Attributes, spans [][]byte) []byte {
	scopeSpans := message{}.bytes(1, message{}.text(1, scopeName))
	for _, span := range spans {
		scopeSpans = scopeSpans.bytes(2, span)
	}
	resourceSpans := message{}.bytes(1, message{}.attributes(1, resource)).bytes(2, scopeSpans)
	return message{}.bytes(1, resourceSpans)
}
