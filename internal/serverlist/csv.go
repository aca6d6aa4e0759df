// Package serverlist reads lists of servers as spreadsheets save them.
package serverlist

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cfgnode/configcenter/internal/model"
)

// MaxSize bounds a list.
const MaxSize = 16 << 20

var (
	heading = regexp.MustCompile(`(?i)^(?:(id|ip|hostname)|(label|var)\s*[:.]\s*(.+))$`)
	// remarks matches the heading of a column that is for people.
	remarks = regexp.MustCompile(`(?i)^(notes?|remarks?|comments?|description|备注)$`)
	// reformatted matches numbers that a spreadsheet has grouped, localized, rounded or dressed for accounts.
	reformatted = regexp.MustCompile(`^(-?(\d+,\d+|\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+,\d+|\d(\.\d+)?E\+\d+)` +
		`|−[\d.,]+|\(\d[\d.,]*\)|\d[\d.,]*-|[-－]?[０-９][０-９．.]*)$`)
	formulaError = regexp.MustCompile(`^#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|SPILL|VALUE)!)$`)
	decimalID    = regexp.MustCompile(`^\d+\.0+$`)
	totalID      = regexp.MustCompile(`(?i)^(totals?|sum)$`)
)

// ParseCSV reads servers with their labels and variables. Its errors are *model.Error.
func ParseCSV(data []byte) ([]model.ServerDeclaration, error) {
	if len(data) > MaxSize {
		return nil, model.Errorf(model.TooLarge, "the list has %d bytes; the limit is %d", len(data), MaxSize)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(text) {
		return nil, model.Errorf(model.Invalid, "the list is not UTF-8: save it as CSV UTF-8")
	}
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	for _, separator := range ",;\t" {
		reader := csv.NewReader(bytes.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
		for row, err := reader.Read(); !errors.Is(err, io.EOF); row, err = reader.Read() {
			if err == nil && len(row) > 1 && slices.ContainsFunc(row, isID) || len(row) == 1 && isID(row[0]) {
				return readRows(reader, row)
			}
		}
	}
	return nil, model.Errorf(model.Invalid, "no row has a column named id: add a header such as id,ip,label:zone,var:heap")
}

// synonyms are the headings that inventories give the facts, less case and separators.
var synonyms = map[string]string{"id": "id", "serverid": "id", "ipaddress": "ip", "hostname": "hostname", "ip地址": "ip", "主机名": "hostname"}

var separators = strings.NewReplacer(" ", "", "_", "", "-", "")

// plainHeading trims a heading, and spells a fact's as this package does.
func plainHeading(cell string) string {
	cell = strings.TrimSpace(cell)
	return cmp.Or(synonyms[strings.ToLower(separators.Replace(cell))], cell)
}

func isID(cell string) bool { return plainHeading(cell) == "id" }

// column is a heading; its kind is empty for a blank one.
type column struct{ kind, name string }

func readRows(reader *csv.Reader, header []string) ([]model.ServerDeclaration, error) {
	fail := func(format string, args ...any) ([]model.ServerDeclaration, error) {
		line, _ := reader.FieldPos(0)
		return nil, model.Errorf(model.Invalid, "line %d: "+format, append([]any{line}, args...)...)
	}
	columns, taken := make([]column, len(header)), map[column]bool{}
	for i, cell := range header {
		if cell = plainHeading(cell); cell == "" {
			continue
		} else if remarks.MatchString(cell) {
			columns[i].kind = "remarks"
			continue
		}
		match := heading.FindStringSubmatch(cell)
		if match == nil {
			return fail("unknown column %.80q: use id, ip, hostname, label:NAME, var:NAME or notes", cell)
		}
		if columns[i] = (column{strings.ToLower(match[1] + match[2]), match[3]}); taken[columns[i]] {
			return fail("column %.80q comes twice: remove one", cell)
		}
		taken[columns[i]] = true
	}
	var servers []model.ServerDeclaration
	lines := map[string]int{}
	for row, err := reader.Read(); !errors.Is(err, io.EOF); row, err = reader.Read() {
		if err != nil {
			return nil, model.Errorf(model.Invalid, "%v: put the cell in quotes, and double the quotes in it", err)
		}
		if strings.TrimSpace(strings.Join(row, "")) == "" {
			continue
		}
		server, err := readServer(columns, row)
		if err != nil {
			return fail("%v", err)
		} else if first, repeated := lines[server.ID]; repeated {
			return fail("the id %q is on line %d too: give each server one row", server.ID, first)
		} else if len(servers) == model.MaxServersPerApp {
			return fail("an app has at most %d servers", model.MaxServersPerApp)
		}
		lines[server.ID], _ = reader.FieldPos(0)
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return nil, model.Errorf(model.Invalid, "there is no server below the header")
	}
	return servers, nil
}

func readServer(columns []column, row []string) (server model.ServerDeclaration, err error) {
	server.Labels, server.Variables = map[string]string{}, map[string]model.Value{}
	for i, cell := range row {
		if cell = strings.TrimSpace(cell); cell == "" {
			continue
		}
		if i >= len(columns) || columns[i].kind == "" {
			return server, model.Errorf(model.Invalid, "%.80q is in a column with no name: name the column, or quote the cell", cell)
		}
		switch {
		case columns[i].kind == "remarks":
			continue
		case formulaError.MatchString(cell):
			return server, model.Errorf(model.Invalid, "%s is a formula's error: mend the formula", cell)
		case cell == "TRUE" || cell == "FALSE":
			cell = strings.ToLower(cell)
		}
		switch name := columns[i].name; columns[i].kind {
		case "id":
			server.ID = cell
		case "ip":
			server.IP = cell
		case "hostname":
			server.Hostname = cell
		case "label":
			server.Labels[name] = cell
		default:
			if reformatted.MatchString(cell) {
				return server, model.Errorf(model.Invalid, "%.80q for %s looks like a reformatted number: write plain digits with a decimal point, or put text in double quotes", cell, name)
			}
			server.Variables[name] = model.ValueFromText(cell)
			err = cmp.Or(err, model.Variable{Scope: model.AppScope, Name: name, Value: server.Variables[name]}.Validate())
		}
	}
	return server, cmp.Or(checkID(server), server.Validate(), err)
}

// checkID also refuses valid ids that a spreadsheet, and not its author, is likely to have written.
func checkID(server model.ServerDeclaration) error {
	switch {
	case server.ID == "":
		return model.Errorf(model.Invalid, "the row has no id: fill it in, or remove the row")
	case decimalID.MatchString(server.ID):
		return model.Errorf(model.Invalid, "the id %.80q looks like a reformatted number: write it with no decimal point", server.ID)
	case totalID.MatchString(server.ID) && server.IP == "" && server.Hostname == "":
		return model.Errorf(model.Invalid, "%q looks like a row of totals: remove it, or give the server an ip", server.ID)
	}
	return model.CheckServerID(server.ID)
}
