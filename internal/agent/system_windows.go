package agent

import (
	"context"
	"io/fs"
	"os/exec"
	"syscall"
)

func shell(ctx context.Context, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + command + `"`}
	return cmd
}

func ownerOf(fs.FileInfo) (uid, gid int) { return anyOwner, anyOwner }

// syncDir has nothing to do, as Windows cannot sync a folder.
func syncDir(string) error { return nil }
