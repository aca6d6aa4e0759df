package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/cfgnode/configcenter/internal/wire"
	"github.com/cfgnode/configcenter/internal/zkconn"
)

// unpacker turns payloads of packed delivery into files. It only joins pieces.
type unpacker struct {
	app     wire.AppPath
	session *zkconn.Session
	// known has the parts of the last offer, by hash, and used collects those of this one.
	known, used map[string][]byte
}

// unpack returns what a server's node stands for: the pieces of the file, or a Pending or Absent control.
// inherited is the data of the file's node, if the server's is a child that needs it.
func (u unpacker) unpack(ctx context.Context, data, inherited []byte) ([][]byte, wire.Control, error) {
	data, err := u.expand(ctx, data)
	if err != nil {
		return nil, 0, err
	}
	control, err := wire.ControlOf(data)
	if control == wire.Frame {
		return nil, wire.Pending, nil
	}
	if control != wire.Values {
		return [][]byte{data}, control, err
	}
	values, err := wire.DecodeValues(data)
	if err != nil {
		return nil, 0, err
	}
	var frame []byte
	if len(values.Frame) > 0 {
		frame, err = u.join(ctx, values.Frame)
	} else {
		frame, err = u.expand(ctx, inherited)
	}
	if control, _ := wire.ControlOf(frame); err != nil || control != wire.Frame {
		return nil, wire.Pending, err
	}
	pieces, err := values.In(frame)
	return pieces, wire.Content, err
}

// inherits reports whether a child's data may need the data of the file's node.
func inherits(data []byte) bool {
	control, _ := wire.ControlOf(data)
	return control == wire.Values || control == wire.Parts
}

// expand replaces a Parts payload with the data that it stands for.
func (u unpacker) expand(ctx context.Context, data []byte) ([]byte, error) {
	if control, _ := wire.ControlOf(data); control != wire.Parts {
		return data, nil
	}
	hashes, err := wire.DecodeParts(data)
	if err != nil {
		return nil, err
	}
	return u.join(ctx, hashes)
}

func (u unpacker) join(ctx context.Context, hashes []string) ([]byte, error) {
	var parts [][]byte
	size := 0
	for _, hash := range hashes {
		part, known := u.known[hash]
		if !known {
			var err error
			// A part that is gone belonged to an older release, and a watch is about to say so.
			if part, _, err = u.session.Get(ctx, u.app.Part(hash)); err != nil {
				return nil, err
			}
			if hashOf(part) != hash {
				return nil, fmt.Errorf("%s does not hold what its name says", u.app.Part(hash))
			}
			if part, err = wire.DecodePart(part); err != nil {
				return nil, err
			}
		}
		if size += len(part); size > wire.MaxPackedSize {
			return nil, wire.ErrMalformed
		}
		parts, u.used[hash] = append(parts, part), part
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return slices.Concat(parts...), nil
}
