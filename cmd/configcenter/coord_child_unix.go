//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// confineChild makes cancelling cmd send SIGTERM to its whole process group, and returns a
// function that kills what is left of it. A command that reads from a terminal stays in this
// process's group, as the terminal would suspend it otherwise, and is signalled alone.
func confineChild(cmd *exec.Cmd) (killRest func()) {
	ownGroup := true
	if stdin, isFile := cmd.Stdin.(*os.File); isFile {
		_, err := unix.IoctlGetWinsize(int(stdin.Fd()), unix.TIOCGWINSZ)
		ownGroup = err != nil
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: ownGroup}
	dieWithParent(cmd.SysProcAttr)
	signal := func(signal syscall.Signal) error {
		if ownGroup {
			return syscall.Kill(-cmd.Process.Pid, signal)
		}
		return cmd.Process.Signal(signal)
	}
	cmd.Cancel = func() error { return signal(syscall.SIGTERM) }
	return func() { _ = signal(syscall.SIGKILL) } // usually nothing is left
}

// exitCodeOf follows the shell: 128 and the number of the signal that ended the process.
func exitCodeOf(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
