package serverlist

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseCSV(t *testing.T) {
	const good = "[{1 {192.0.2.1  map[zone:a]} map[on:true]}]"
	for input, want := range map[string]string{
		"id,ip,label:zone,var:on\n1,192.0.2.1,a,true":                                 good,
		"\ufeffFleet\r\n\r\nID;IP;Label.zone;VAR.on\r\n;;;\r\n1;192.0.2.1;a;TRUE\r\n": good,
		"id,zone\n1,a":    `line 1: unknown column "zone"`,
		"id\n1\n1":        `line 3: the id "1" is on line 2 too`,
		"id;var:x\n1;1,5": "reformatted number",
	} {
		servers, err := ParseCSV([]byte(input))
		if got := fmt.Sprintf("%s %v", servers, err); !strings.Contains(got, want) {
			t.Errorf("%q gave %s, want %s", input, got, want)
		}
	}
}
