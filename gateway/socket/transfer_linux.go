//go:build linux && !386

package socket

import (
	"syscall"
	"unsafe"
)

// Go's sockets never block, so these calls skip the scheduler's preparations for one that might. They also skip
// the file layer, which read and write go through.

// Receive reads what a socket has, or fails with syscall.EAGAIN.
func Receive(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_RECVFROM, fd, p) }

// Send writes what a socket has room for, or fails with syscall.EAGAIN.
func Send(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_SENDTO, fd, p) }

func transfer(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), syscall.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
