package builtin_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"keel/internal/model"
	"keel/internal/tool"
)

func edit(path, old, replacement string) args {
	return args{"path": path, "old_string": old, "new_string": replacement}
}

func TestEditChangesOnlyWhatItWasAskedTo(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	for _, c := range []struct{ name, file, old, new, want string }{
		{"CRLF", "a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n"},
		{"lines added within a CRLF line", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"match that starts at a CRLF", "a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"mixed ends", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "new\na\nb\nC\nd", "new\r\na\r\nb\nC\r\nd\n"},
		{"LF line of a mixed file", "a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"},
		{"ends that are spelled out", "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"lone CR", "a\rb\r", "b", "c", "a\rc\r"},
		{"BOM", "\ufeffa\n", "a", "b", "\ufeffb\n"},
		{"no last newline", "a\nb", "a", "c", "c\nb"},
		{"Latin-1 elsewhere", "caf\xe9\na\n", "a\n", "\u00fc\n", "caf\xe9\n\xfc\n"},
		{"Latin-1 in the match", "caf\xe9\n", "café", "thé", "th\xe9\n"},
		{"a stray byte in UTF-8", "é é \xff a", "a", "ü", "é é \xff ü"},
		{"UTF-16", "\xff\xfea\x00\r\x00\n\x00b\x00", "a\nb", "é\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00"},
		{"replacement that looks like a pattern", "a", "a", `$1 \1 &`, `$1 \1 &`},
	} {
		a.put(c.name, c.file)
		require.NoError(t, os.Chmod(a.path(c.name), 0o751))
		a.ok("Edit", edit(c.name, c.old, c.new))
		assert.Equal(t, c.want, a.get(c.name), c.name)
		info, err := os.Stat(a.path(c.name))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o751), info.Mode(), c.name)
	}
}

func TestEditThatCannotBeDoneSaysWhy(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	const file = "func a() {\n\treturn value\n}\nx\naaa\nx\n"
	a.put("f", file)
	assert.Contains(t, a.fails(tool.InvalidInput, "Edit", edit("f", "x", "y")), "2 times, at lines 4, 6")
	assert.Contains(t, a.fails(tool.InvalidInput, "Edit", edit("f", "aa", "b")), "2 times")
	assert.Contains(t, a.fails(tool.InvalidInput, "Edit", edit("f", "{\n    return value\n}", "")), "1\tfunc a() {\n2\t\treturn value\n3\t}")
	assert.Contains(t, a.fails(tool.InvalidInput, "Edit", edit("f", "absent", "")), "not found")
	a.fails(tool.InvalidInput, "Edit", edit("f", "", "y"))
	a.fails(tool.NotFound, "Edit", edit("missing", "x", "y"))
	a.put("lookalikes", "cafe\u0301\u00a0noir\u200b!")
	assert.Contains(t, a.fails(tool.InvalidInput, "Edit", edit("lookalikes", "caf\u00e9 noir!", "")), `"cafe\u0301\u00a0noir\u200b!"`)
	a.put("latin1", "caf\xe9")
	assert.Contains(t, a.fails(tool.InvalidInput, "Edit", edit("latin1", "caf", "日本")), "Latin-1")
	assert.Equal(t, file, a.get("f"))

	result := a.call("Edit", args{"path": "f", "old_string": "x", "new_string": "y", "replace_all": true})
	assert.Equal(t, "f: Replaced 2 matches.", result.Output)
	assert.Contains(t, result.Files[0].Diff, "-x\n+y\n")
	require.NoError(t, os.Chmod(a.path("f"), 0o444))
	assert.Contains(t, a.fails(tool.Failed, "Edit", edit("f", "aaa", "b")), "read-only")
}

func TestWriteRefusesAFileThatChangedSinceItWasRead(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	a.put("f", "one")
	a.ok("Read", args{"path": "f"})
	a.put("f", "two")
	a.fails(tool.Stale, "Write", args{"path": "f", "content": "mine"})
	a.fails(tool.Stale, "Edit", edit("f", "two", "mine"))
	a.ok("Read", args{"path": "f"})
	a.ok("Edit", edit("f", "two", "three"))
	a.put("f", "three") // saved again unchanged
	a.ok("Write", args{"path": "f", "content": "mine"})
}

func TestReadersNeverSeeHalfAWrite(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	const size = 256 << 10
	a.put("f", strings.Repeat("a", size))
	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	reader.Go(func() {
		for ctx.Err() == nil {
			content, err := os.ReadFile(a.path("f"))
			if !assert.NoError(t, err) || !assert.Equal(t, size, len(content)) {
				return
			}
		}
	})
	for _, letter := range "bcdefghi" {
		a.ok("Write", args{"path": "f", "content": strings.Repeat(string(letter), size)})
	}
	stop()
	reader.Wait()
	assert.Equal(t, "f\n", a.sh("ls -A"))
}

func TestEditThroughASymlinkKeepsTheLink(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	a.sh("echo a > target; ln -s target link")
	a.ok("Edit", edit("link", "a", "b"))
	assert.Equal(t, "target\nb\n", a.sh("readlink link; cat target"))
}

func TestReadShowsTheSameTextHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	for _, saved := range []string{"é\nb\n", "é\r\nb", "\ufeffé\nb\r\n", "\xe9\nb\n", "\xfe\xff\x00\xe9\x00\n\x00b"} {
		a.put("f", saved)
		assert.Equal(t, "1\té\n2\tb\n", a.ok("Read", args{"path": "f"}), "%q", saved)
		assert.Regexp(t, `^f:2:b\n$`, a.ok("Grep", args{"pattern": "^b$"}), "%q", saved)
	}
}

func TestReadPagesLargeFiles(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	a.sh("seq 5000000 > huge; { head -c 100000 /dev/zero | tr '\\0' x; echo; echo next; } > wide; : > empty; yes $(printf %0500d) | head -500 > dense")
	first := a.ok("Read", args{"path": "huge"})
	assert.True(t, strings.HasSuffix(first, "2000\t2000\n[Lines 1 to 2000. The file goes on: continue with offset 2001.]"))
	assert.Equal(t, "4999999\t4999999\n5000000\t5000000\n", a.ok("Read", args{"path": "huge", "offset": 4999999, "limit": 2}))
	assert.Contains(t, a.fails(tool.Failed, "Edit", edit("huge", "x", "y")), "32 MiB")
	assert.Contains(t, a.ok("Read", args{"path": "wide"}), "x[… 91808 more bytes in this line]\n2\tnext\n")
	assert.Contains(t, a.fails(tool.InvalidInput, "Read", args{"path": "wide", "offset": 3}), "has 2 lines")
	assert.Contains(t, a.ok("Read", args{"path": "dense"}), "continue with offset")
	assert.Equal(t, "[The file is empty.]", a.ok("Read", args{"path": "empty"}))
}

func TestReadNamesWhatIsNotText(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	a.put("dir/picture.dat", picture.String())
	a.put("dir/sub/program", "\x7fELF\x00\x00")
	a.put("notes", "GIF89a is the format's signature\n")
	require.NoError(t, syscall.Mkfifo(a.path("pipe"), 0o644))

	assert.Equal(t, []model.Image{{MediaType: "image/png", Data: picture.Bytes()}}, a.call("Read", args{"path": "dir/picture.dat"}).Images)
	assert.Equal(t, "1\tGIF89a is the format's signature\n", a.ok("Read", args{"path": "notes"}))
	a.put("cut.png", picture.String()[:20])
	assert.Contains(t, a.fails(tool.Failed, "Read", args{"path": "cut.png"}), "damaged")
	assert.Contains(t, a.ok("Read", args{"path": "dir/sub/program"}), "is a binary file")
	assert.Equal(t, "dir is a directory. It holds:\npicture.dat\nsub/", a.ok("Read", args{"path": "dir"}))
	assert.Contains(t, a.fails(tool.InvalidInput, "Read", args{"path": "pipe"}), "FIFO")
	assert.Contains(t, a.fails(tool.InvalidInput, "Write", args{"path": "pipe", "content": ""}), "FIFO")
	assert.Contains(t, a.fails(tool.InvalidInput, "Grep", args{"path": "pipe", "pattern": "x"}), "FIFO")
	assert.Contains(t, a.fails(tool.InvalidInput, "Write", args{"path": "dir", "content": ""}), "directory")
	assert.Equal(t, "missing does not exist.", a.fails(tool.NotFound, "Read", args{"path": "missing"}))
}

func TestAwkwardNamesWork(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	a.env.Workspace = a.root + "/it's a $workspace\né"
	a.put("keep", "")
	for name, shown := range map[string]string{
		"with space": "with space", "café": "café", "-rf": "-rf", "-": "-", "a:1:b": "a:1:b", "it's $HOME": "it's $HOME", "new\nline": `"new\nline"`,
	} {
		a.ok("Write", args{"path": name, "content": "-old\n"})
		a.ok("Edit", edit(name, "old", "new"))
		assert.Equal(t, "1\t-new\n", a.ok("Read", args{"path": name}))
		assert.Contains(t, a.ok("Glob", args{"pattern": "*"}), shown+"\n")
		assert.Equal(t, shown+":1:-new\n", a.ok("Grep", args{"pattern": "-new"}))
		assert.Equal(t, shown+":1:-new\n", a.ok("Grep", args{"pattern": "-new", "path": name}))
		require.NoError(t, os.Remove(a.path(name)))
	}
}

func TestOutputIsMadeSafe(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	assert.Equal(t, "a␀b \ufffd red title\nover\n␇\ufffd",
		a.sh(`printf 'a\0b \xff \e[1;31mred\e[0m \e]0;evil\atitle\rover\r\n\a\xc2\x9b'`))
	a.put("f", "\x1b[2Jtext")
	assert.Equal(t, "1\t␛[2Jtext\n", a.ok("Read", args{"path": "f"}))
	a.sh("head -c 20M /dev/urandom") // each result is checked for size and validity
}

func TestHugeOutputCostsBoundedMemoryAndCanBePaged(t *testing.T) {
	a := newAgent(t)
	var before, after runtime.MemStats
	var live int
	runtime.ReadMemStats(&before)
	began := time.Now()
	result := a.callWith(t.Context(), onWrite(func(text string) { live += len(text) }), "Bash",
		args{"command": "seq 20000; yes | head -c 500M; echo last", "timeout_ms": 900_000})
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(150<<20))
	assert.Less(t, live, (1+int(time.Since(began).Seconds()))*300<<10, "viewers get a bounded share of each second")
	assert.True(t, strings.HasPrefix(result.Output, "1\n2\n"))
	assert.Contains(t, result.Output, "y\nlast\n[The command wrote 524396899 bytes.")
	assert.NotContains(t, result.Output, "\n19999\n")

	a.env.Output = func(context.Context, string) ([]byte, error) { return result.Full, nil }
	offset := bytes.Index(result.Full, []byte("19999\n"))
	assert.Equal(t, fmt.Sprintf("19999\n20000\n[%[1]d of %d bytes. Go on with offset %[1]d.]", offset+12, len(result.Full)),
		a.ok("ReadOutput", args{"id": "kept", "offset": offset, "limit": 12}))
	assert.Equal(t, "last\n", a.ok("ReadOutput", args{"id": "kept", "offset": len(result.Full) - 5}))
	a.fails(tool.InvalidInput, "ReadOutput", args{"id": "kept", "offset": len(result.Full)})
}

func TestNoCharacterIsCutInTwo(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	a.put("wide", strings.Repeat("界", 3000)+"\n")
	assert.Equal(t, "界[… 810 more bytes in this line]\n", strings.TrimPrefix(a.ok("Read", args{"path": "wide"}), "1\t"+strings.Repeat("界", 2729)))

	id := a.background(`printf 'half\n\xc3'; until [ -e go ]; do sleep 0.01; done; printf '\xa9 whole\n\xc3'`)
	assert.Equal(t, "half\n", a.awaitOutput(id, "half"))
	a.put("go", "")
	assert.Contains(t, a.ok("ReadJob", args{"id": id, "wait_ms": patience.Milliseconds()}), "é whole\n\uFFFD")
}

func TestEditingAFileOfManyLinesCostsBoundedMemory(t *testing.T) {
	a := newAgent(t)
	const size = 4 << 20
	a.put("lines", strings.Repeat("\n", size)+"last line\n")
	for says, in := range map[string]args{
		"Replaced 1 match":                      edit("lines", "last", "final"),
		fmt.Sprintf("%d\t\n%d\t", size, size+1): edit("lines", "\n line ", "x"),
		"old_string matches":                    edit("lines", "\n", "x"),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		assert.Contains(t, a.call("Edit", in).Output, says)
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(10*size), says)
	}
}

func TestALongOldStringThatIsNotFoundIsRefusedQuickly(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	a.put("file", "text\n")
	began := time.Now()
	a.fails(tool.InvalidInput, "Edit", edit("file", strings.Repeat("x", 64<<10)+strings.Repeat("\n", 64<<10), "y"))
	assert.Less(t, time.Since(began), 5*time.Second)
}
