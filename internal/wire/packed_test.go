package wire

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzPackedPayloads(f *testing.F) {
	hash := strings.Repeat("ab", 32)
	frame := EncodeFrame([][]byte{[]byte("id="), {}, []byte("\n")})
	values := OwnValues{Frame: []string{hash}, Values: [][]byte{[]byte("7"), {}}}.Encode()
	f.Add(values, frame)
	f.Add(EncodeParts([]string{hash}), frame[:len(frame)-1])
	f.Add(append(Values.Payload(), 0xff, 0xff, 0xff, 0xff, 0x0f), values)
	f.Fuzz(func(t *testing.T, child, frame []byte) {
		if hashes, err := DecodeParts(child); err == nil && len(EncodeParts(hashes)) > len(child) {
			t.Fatalf("%q decodes to more than it holds", child)
		}
		values, err := DecodeValues(child)
		if err != nil {
			return
		}
		again, err := DecodeValues(values.Encode())
		if err != nil || !bytes.Equal(again.Encode(), values.Encode()) {
			t.Fatalf("%q does not survive encoding: %v", child, err)
		}
		if pieces, err := values.In(frame); err == nil && len(bytes.Join(pieces, nil)) > len(child)+len(frame) {
			t.Fatalf("%q in %q makes more than they hold", child, frame)
		}
	})
}
