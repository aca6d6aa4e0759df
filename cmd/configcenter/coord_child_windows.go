package main

import (
	"os"
	"os/exec"
	"strconv"
)

// confineChild makes cancelling cmd end its whole process tree by force, which leaves no rest.
func confineChild(cmd *exec.Cmd) (killRest func()) {
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
	return func() {}
}

func exitCodeOf(state *os.ProcessState) int { return state.ExitCode() }
