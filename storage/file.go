package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// lockWait covers a predecessor that is just closing the file.
const lockWait = time.Second

// ErrLocked is the error for a database that another process has open.
var ErrLocked = errors.New("the database is locked by another process, such as a running limiterd")

// lockFile opens path and takes the lock that bbolt takes: shared to read, exclusive to write.
func lockFile(path string, flag int) (*os.File, error) {
	how := syscall.LOCK_EX
	if flag == os.O_RDONLY {
		how = syscall.LOCK_SH
	}
	for deadline := time.Now().Add(lockWait); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		file, err := os.OpenFile(path, flag, 0)
		if err != nil {
			return nil, err
		}
		err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
		if err == nil && stillNamed(file) {
			return file, nil
		}
		_ = file.Close()
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
	}
	return nil, fmt.Errorf("%s: %w", path, ErrLocked)
}

// stillNamed reports whether file is still at its path, which a restore or a compaction may have given to another.
func stillNamed(file *os.File) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(file.Name())
	return err == nil && os.SameFile(opened, named)
}

// lockFolder makes a folder if it is missing, and keeps other processes from
// creating or replacing the database in it until the result is closed.
func lockFolder(path string) (*os.File, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

// replaceFile has build write a file beside path, in the locked folder dir, and
// then renames it to path. After a failure or a kill, path is as it was.
func replaceFile(dir *os.File, path string, build func(staged string) error) error {
	staged := path + ".new"
	if err := os.Remove(staged); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer os.Remove(staged)
	if err := build(staged); err != nil {
		return err
	}
	if err := syncNewFile(dir, staged); err != nil {
		return err
	}
	if err := os.Rename(staged, path); err != nil {
		return err
	}
	return dir.Sync()
}

// syncNewFile syncs a new file. If root made it, it goes to the folder's owner, whom the daemon runs as.
func syncNewFile(dir *os.File, path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 && owner.Uid != 0 {
		if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	return file.Sync()
}

// followLink gives the file that path links to, so that a rename replaces that file and leaves the link.
func followLink(path string) (string, error) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSymlink {
		return path, err
	}
	return filepath.EvalSymlinks(path)
}
