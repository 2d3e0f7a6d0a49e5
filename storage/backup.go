package storage

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/limiterd/limiterd/engine/pace"
)

const lastBackupKey = "last_backup" // in the meta bucket: Unix seconds

// Backup makes a consistent copy of the database, verifies it, and passes it to
// send. The copy is a nameless file in the data folder, so a slow receiver holds
// up no transaction and a kill leaves nothing behind. Backups run one at a time.
func (db *DB) Backup(ctx context.Context, send func(content io.Reader, size int64) error) error {
	select {
	case db.backingUp <- struct{}{}:
		defer func() { <-db.backingUp }()
	case <-ctx.Done():
		return ctx.Err()
	}
	file, err := os.CreateTemp(filepath.Dir(db.Path()), ".backup-*")
	if err != nil {
		return fmt.Errorf("cannot make the backup's working copy: %w", err)
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	taken, paced := time.Now(), &pacedFile{ctx: ctx, file: file, pacer: pace.Job(nil)}
	var size int64
	err = db.view(func(root bucket) (err error) {
		size, err = root.raw.Tx().WriteTo(paced)
		return cmp.Or(paced.writeErr, err) // bbolt keeps only the text of some causes
	})
	if err == nil {
		_, err = inspectFile(paced, size, wholeFile)
	}
	if err != nil {
		return fmt.Errorf("cannot back up %s: %w", db.Path(), err)
	}
	if err := send(io.NewSectionReader(paced, 0, size), size); err != nil {
		return err
	}
	db.lastBackup.Store(taken.Unix())
	return db.update(func(root bucket) error { return root.in(metaBucket).putJSON([]byte(lastBackupKey), taken.Unix()) })
}

// LastBackup is when the latest backup that was sent whole was taken, or the zero time.
func (db *DB) LastBackup() time.Time {
	if seconds := db.lastBackup.Load(); seconds != 0 {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Time{}
}

func (db *DB) loadLastBackup(root bucket) error {
	var seconds int64
	err := root.in(metaBucket).getJSON([]byte(lastBackupKey), &seconds)
	db.lastBackup.Store(seconds)
	return err
}

// pacedFile leaves the processor to the checks while a backup is copied, inspected and sent.
type pacedFile struct {
	ctx      context.Context
	file     *os.File
	pacer    *pace.Pacer
	writeErr error
}

func (p *pacedFile) Write(b []byte) (int, error) {
	if err := p.pause(); err != nil {
		return 0, err
	}
	n, err := p.file.Write(b)
	p.writeErr = err
	return n, err
}

func (p *pacedFile) ReadAt(b []byte, offset int64) (int, error) {
	if err := p.pause(); err != nil {
		return 0, err
	}
	return p.file.ReadAt(b, offset)
}

func (p *pacedFile) pause() error {
	p.pacer.Pause()
	return p.ctx.Err()
}
