package probe

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/pattern"
	"github.com/rdmastatd/rdmastatd/internal/scan"
)

const panicVariable = "PROBE_TEST_PANIC"

// The child is this test program again.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) < 2 || os.Args[1] != ChildArg:
		m.Run()
	case os.Getenv(panicVariable) != "":
		panic(os.Getenv(panicVariable))
	case Serve(os.Stdin, os.Stdout) != nil:
		os.Exit(1)
	}
}

func start(t *testing.T) *Probe {
	two, err := pattern.Compile("mlx5_[12]")
	if err != nil {
		t.Fatal(err)
	}
	p, err := Start(scan.Settings{Demo: true, Include: []pattern.Pattern{two}, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func TestEachReadIsNew(t *testing.T) {
	p := start(t)
	_, _ = p.Read(time.Now().Add(-time.Hour)) // whose reply comes too late
	for range 2 {
		asked := time.Now()
		s, err := p.Read(asked.Add(time.Minute))
		if err != nil || len(s.Readings) != 2 || s.Readings[0].Device.Name != "mlx5_1" || s.Readings[0].Time.Before(asked) {
			t.Fatalf("error %v, readings %v", err, s.Readings)
		}
	}
	p.Close()
	if _, open := <-p.replies; open {
		t.Error("the child went on after Close")
	}
}

func TestPanicOfTheChildIsReported(t *testing.T) {
	t.Setenv(panicVariable, "a made-up bug")
	_, err := start(t).Read(time.Now().Add(time.Minute))
	if got := fmt.Sprint(err); !strings.Contains(got, "panic: a made-up bug") || !strings.Contains(got, "probe_test.go") {
		t.Errorf("error %v", err)
	}
}
