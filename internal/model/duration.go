package model

import (
	"strconv"
	"strings"
	"time"
)

// Duration is a time.Duration that is written as text, such as "90s" or "7d".
type Duration time.Duration

// String drops the zero units that time.Duration prints: "5m", not "5m0s".
func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	if number, ok := strings.CutSuffix(string(text), "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			*d = Duration(time.Duration(days) * 24 * time.Hour)
			return nil
		}
	}
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return Errorf(Invalid, "%.40q is not a duration such as 30s, 5m, 2h or 7d", text)
	}
	*d = Duration(parsed)
	return nil
}
