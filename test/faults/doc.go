// Package faults is the fault campaign. It runs the whole product as separate processes, breaks
// them from a seed, records what happens, and checks each promise of docs/reliability.md against
// that history. It needs Linux.
package faults
