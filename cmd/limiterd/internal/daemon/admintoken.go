package daemon

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// adminToken is LIMITERD_ADMIN_TOKEN, or else the token in the data folder, which the first start makes.
func (h *host) adminToken() (string, error) {
	token, err := AdminTokenFromEnvironment()
	if err != nil || token != "" {
		if err == nil && len(token) < 16 {
			h.log.Warn().Msg("LIMITERD_ADMIN_TOKEN is short enough to guess: use 16 or more random characters")
		}
		return token, err
	}
	path := filepath.Join(h.options.Data, AdminTokenFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		token = "lma_" + strings.ToLower(rand.Text())
		return token, writeSecretFile(path, token+"\n")
	}
	if err != nil {
		return "", err
	}
	if token = strings.TrimSpace(string(content)); token == "" {
		return "", fmt.Errorf("%s is empty: delete it, and the next start makes a new token", path)
	}
	return token, nil
}

// writeSecretFile writes under another name first, so that a kill cannot leave the file empty.
func writeSecretFile(path, content string) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
