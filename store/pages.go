package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"os"
	"slices"
)

// bbolt trusts its file. It takes an empty one for a new database, drops the
// last commit when a header is damaged, and follows a bad page number into an
// endless loop or an allocation that no recover survives. Its Tx.Check faults
// on a goroutine of its own. So the pages are walked here first, with plain
// reads. This is the layout of version 2 of its file.
const (
	boltMagic   = 0xED0CDAED
	boltVersion = 2

	headerSize  = 16 // of a page, of an element in one, and of a bucket
	metaSize    = 64
	minPageSize = 1 << 10
	maxPageSize = 1 << 20

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketEntry  = 0x01
	longFreelist = 0xFFFF // the count is in the first element
)

func u16(b []byte) uint64 { return uint64(binary.NativeEndian.Uint16(b)) }
func u32(b []byte) uint64 { return uint64(binary.NativeEndian.Uint32(b)) }
func u64(b []byte) uint64 { return binary.NativeEndian.Uint64(b) }

// commit is one of the file's two meta pages.
type commit struct {
	pageSize, root, freelist, pages, txid uint64
}

func readCommit(r io.ReaderAt, offset uint64) (commit, bool) {
	m := make([]byte, metaSize)
	if _, err := r.ReadAt(m, int64(offset+headerSize)); err != nil {
		return commit{}, false
	}
	sum := fnv.New64a()
	sum.Write(m[:metaSize-8])
	c := commit{pageSize: u32(m[8:]), root: u64(m[16:]), freelist: u64(m[32:]), pages: u64(m[40:]), txid: u64(m[48:])}
	return c, u32(m) == boltMagic && u32(m[4:]) == boltVersion && u64(m[56:]) == sum.Sum64() &&
		c.pageSize >= minPageSize && c.pageSize <= maxPageSize
}

// checkPages fails unless every page of f is used exactly once, and every
// element lies within its page.
func checkPages(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := walkPages(f, uint64(info.Size())); err != nil {
		return damaged(f.Name(), err.Error())
	}
	return nil
}

func walkPages(r io.ReaderAt, size uint64) error {
	if size == 0 {
		return errors.New("the file is empty")
	}
	last, ok := readCommit(r, 0)
	if !ok {
		return errors.New("it does not start as a store does")
	}
	other, ok := readCommit(r, last.pageSize)
	if ok && other.txid > last.txid {
		last = other
	}
	if last.pages > size/last.pageSize {
		return errors.New("the file is cut short")
	}
	w := walk{r: r, pageSize: last.pageSize, used: make([]bool, last.pages)}
	if !ok || !w.claim(0) || !w.claim(1) || !w.freelist(last.freelist) || !w.tree(w.page(last.root), nil) || slices.Contains(w.used, false) {
		return errors.New("its pages do not fit together")
	}
	return nil
}

type walk struct {
	r        io.ReaderAt
	pageSize uint64
	used     []bool
}

func (w *walk) claim(id uint64) bool {
	if id >= uint64(len(w.used)) || w.used[id] {
		return false
	}
	w.used[id] = true
	return true
}

// page claims and reads a page with its overflow. It returns nil if it cannot.
func (w *walk) page(id uint64) []byte {
	read := func(size uint64) []byte {
		p := make([]byte, size)
		if _, err := w.r.ReadAt(p, int64(id*w.pageSize)); err != nil || u64(p) != id {
			return nil
		}
		return p
	}
	header := read(headerSize)
	if header == nil {
		return nil
	}
	span := 1 + u32(header[12:])
	for i := range span {
		if !w.claim(id + i) {
			return nil
		}
	}
	return read(span * w.pageSize)
}

func (w *walk) freelist(id uint64) bool {
	p := w.page(id)
	if p == nil || u16(p[8:]) != freelistPage {
		return false
	}
	count, ids := u16(p[10:]), p[headerSize:]
	if count == longFreelist {
		count, ids = u64(ids), ids[8:]
	}
	for i := range count {
		if i >= uint64(len(ids)/8) || !w.claim(u64(ids[8*i:])) {
			return false
		}
	}
	return true
}

// tree walks from page p down. first, unless nil, is the key that p's parent
// knows it by: bbolt lists a page twice if that is not its first key.
func (w *walk) tree(p, first []byte) bool {
	if len(p) < headerSize {
		return false
	}
	kind, count := u16(p[8:]), u16(p[10:])
	if kind != leafPage && kind != branchPage || headerSize*(1+count) > uint64(len(p)) {
		return false
	}
	for i := range count {
		e := p[headerSize*(1+i):]
		key, value, ok := element(e, kind)
		switch {
		case !ok, i == 0 && first != nil && !bytes.Equal(key, first):
			return false
		case kind == branchPage && !w.tree(w.page(u64(e[8:])), key):
			return false
		case kind == leafPage && u32(e)&bucketEntry != 0 && !w.bucket(value):
			return false
		}
	}
	return count > 0 || kind == leafPage
}

// element reads the one at the start of e. Its offsets count from there.
func element(e []byte, kind uint64) (key, value []byte, ok bool) {
	start, keySize, valueSize := u32(e), u32(e[4:]), uint64(0)
	if kind == leafPage {
		start, keySize, valueSize = u32(e[4:]), u32(e[8:]), u32(e[12:])
	}
	if start+keySize+valueSize > uint64(len(e)) {
		return nil, nil, false
	}
	return e[start:][:keySize], e[start+keySize:][:valueSize], true
}

func (w *walk) bucket(value []byte) bool {
	if len(value) < headerSize {
		return false
	}
	if root := u64(value); root != 0 {
		return w.tree(w.page(root), nil)
	}
	inline := value[headerSize:]
	return len(inline) >= headerSize && u16(inline[8:]) == leafPage && w.tree(inline, nil)
}
