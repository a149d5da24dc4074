package daemon

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	program = "/opt/my tools/signedin"
	smaps   = `00400000-00a2f000 r-xp 00000000 fe:00 12    /opt/my tools/signedin
Rss:                6204 kB
Anonymous:             0 kB
VmFlags: rd ex mr mw me
00a2f000-01126000 r--p 0062f000 fe:00 12    /opt/my tools/signedin
Anonymous:             0 kB
01126000-01127000 r--p 00d26000 fe:00 12    /opt/my tools/signedin
Anonymous:            40 kB
01127000-01196000 rw-p 00d27000 fe:00 12    /opt/my tools/signedin
Anonymous:             0 kB
01196000-031da000 r--p 00000000 00:00 0
Anonymous:             0 kB
7f000000-7f001000 r--p 00000000 fe:00 13    /srv/opt/my tools/signedin
Anonymous:             0 kB
7f001000-7f002000 r-xp 00000000 00:00 0     [vdso]
Anonymous:             0 kB
`
)

func TestOnlyUnchangedPagesOfTheProgramAreDropped(t *testing.T) {
	want := []mapping{{0x400000, 0xa2f000}, {0xa2f000, 0x1126000}}
	if got := unchangedMappings(smaps, program); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	if got := unchangedMappings(smaps, ""); got != nil {
		t.Errorf("got %x for a program that is not known", got)
	}
}

func FuzzUnchangedMappings(f *testing.F) {
	f.Add(smaps)
	f.Fuzz(func(t *testing.T, text string) {
		for _, m := range unchangedMappings(text, program) {
			if m.start >= m.end || !strings.Contains(text, program) {
				t.Errorf("got %x", m)
			}
		}
	})
}

func TestUnmappingLowersResidentMemory(t *testing.T) {
	fromFiles := func() int {
		status, err := os.ReadFile("/proc/self/status")
		if err != nil {
			t.Fatal(err)
		}
		total := 0
		for _, key := range []string{"RssFile:", "RssShmem:"} { // the second is for a program on tmpfs
			_, rest, _ := strings.Cut(string(status), key)
			kib, _ := strconv.Atoi(strings.Fields(rest)[0])
			total += kib
		}
		return total
	}
	before := fromFiles()
	unmapProgram()
	if after := fromFiles(); after >= before {
		t.Errorf("%d KiB of files were resident before, and %d after", before, after)
	}
}
