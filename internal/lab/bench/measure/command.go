package measure

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const commandVariable = "ROUTEFEED_COMMAND"

// Command returns the path of the command, which it builds into bin/ unless
// $ROUTEFEED_COMMAND names one. It builds in the command's own module, as users do,
// so call it while modules can still be downloaded.
func Command() (string, error) {
	if path := os.Getenv(commandVariable); path != "" {
		return path, nil
	}
	path, err := filepath.Abs("../../bin/routefeed")
	if err != nil {
		return "", err
	}
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", path, "./examples/routefeed").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the command, from internal/lab: %w\n%s", err, out)
	}
	return path, os.Setenv(commandVariable, path)
}
