//go:build !linux || 386

package socket

import "syscall"

// Receive reads what a socket has, or fails with syscall.EAGAIN.
func Receive(fd uintptr, p []byte) (int, error) { return syscall.Read(int(fd), p) }

// Send writes what a socket has room for, or fails with syscall.EAGAIN.
func Send(fd uintptr, p []byte) (int, error) { return syscall.Write(int(fd), p) }
