package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// samples holds each system's values of each measure.
type samples map[[2]string][]float64

func (s samples) add(name, measure string, value float64) {
	s[[2]string{name, measure}] = append(s[[2]string{name, measure}], value)
}

// median is NaN for what was not measured.
func (s samples) median(name, measure string) float64 {
	sorted := slices.Sorted(slices.Values(s[[2]string{name, measure}]))
	if len(sorted) == 0 {
		return math.NaN()
	}
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// time adds how many milliseconds work takes.
func (s samples) time(name, measure string, work func() error) error {
	start := time.Now()
	err := work()
	s.add(name, measure, milliseconds(time.Since(start)))
	return err
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

var english = message.NewPrinter(language.English)

func thousands(n int) string { return english.Sprint(n) }

func figure(value float64, unit string) string {
	switch {
	case math.IsNaN(value):
		return "skipped"
	case value < 10:
		return english.Sprintf("%.1f %s", value, unit)
	}
	return english.Sprintf("%.0f %s", value, unit)
}

// beside shows a time with its ratio to another, if both were measured.
func beside(value, base float64) string {
	if math.IsNaN(value / base) {
		return figure(value, "ms")
	}
	return fmt.Sprintf("%s (%.2f ×)", figure(value, "ms"), value/base)
}

func printTable(title string, header []string, lines [][]string) {
	if len(lines) == 0 {
		return
	}
	fmt.Printf("\n### %s\n\n", title)
	for _, cells := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, lines) {
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
}

func printHardware() {
	find := func(file, pattern string) string {
		text, _ := os.ReadFile(file) // then it is unknown
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return "unknown"
	}
	fmt.Printf("%d cores of %s, %s of memory, Linux %s, %s. Load before the run: %s.\n",
		runtime.NumCPU(), find("/proc/cpuinfo", `model name\s*: (.*)`), find("/proc/meminfo", `MemTotal:\s*(.*)`),
		find("/proc/sys/kernel/osrelease", `([\d.]+)`), runtime.Version(), find("/proc/loadavg", `(\S+)`))
}
