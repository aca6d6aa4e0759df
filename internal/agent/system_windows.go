package agent

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// shell returns command, whose process tree is ended when ctx ends.
func shell(ctx context.Context, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + command + `"`}
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
	return cmd
}

// killGroup has nothing to do, as the tree was ended by force.
func killGroup(*os.Process) {}

func ownerOf(fs.FileInfo) (uid, gid int) { return anyOwner, anyOwner }

// syncDir has nothing to do, as Windows cannot sync a folder.
func syncDir(string) error { return nil }
