package chrome

import (
	"encoding/binary"
	"slices"
)

// This writes the simplest SQLite file that has one table: the schema on page 1,
// an index of the leaves on page 2, and then the leaves. A library for it would
// add megabytes to the program. See https://www.sqlite.org/fileformat2.html.
const (
	pageSize       = 1 << 16
	fileHeaderSize = 100
	maxCellSize    = pageSize - 64 // a larger row would need overflow pages
	rootPage       = 2

	interiorPage = 0x05
	leafPage     = 0x0d
)

// sqliteFile returns a database of one table. Its first column numbers the rows, and
// the others hold blobs, or NULL for nil. A row that is larger than a page is left out.
func sqliteFile(table, columns string, rows [][][]byte) []byte {
	var leaves, pointers, cells [][]byte
	used := 0
	for i, row := range rows {
		id := i + 1
		fields := []field{integer(id)}
		for _, value := range row {
			fields = append(fields, blob(value))
		}
		cell := leafCell(id, fields)
		if len(cell) > maxCellSize {
			continue
		}
		if used+len(cell) > maxCellSize {
			leaves = append(leaves, btreePage(0, cells, 0))
			pointers = append(pointers, slices.Concat(bigEndian(rootPage+len(leaves)), varint(id-1)))
			cells, used = nil, 0
		}
		cells = append(cells, cell)
		used += len(cell) + 2 // with its offset
	}
	leaves = append(leaves, btreePage(0, cells, 0))

	tree := leaves // a table of one leaf has that as its root
	if len(leaves) > 1 {
		tree = slices.Insert(leaves, 0, btreePage(0, pointers, rootPage+len(leaves)))
	}
	schema := []field{
		text("table"), text(table), text(table), integer(rootPage),
		text("CREATE TABLE " + table + " (" + columns + ")"),
	}
	first := btreePage(fileHeaderSize, [][]byte{leafCell(1, schema)}, 0)
	// The page size, where 1 means 65536, the format's versions, and three fractions that are fixed.
	copy(first, "SQLite format 3\x00\x00\x01\x01\x01\x00\x40\x20\x20")
	copy(first[28:], bigEndian(1+len(tree))) // the number of pages
	copy(first[44:], bigEndian(4))           // the schema's format
	copy(first[56:], bigEndian(1))           // text is UTF-8
	return slices.Concat(first, slices.Concat(tree...))
}

// btreePage lays out a page whose header begins at start. With a lastChild it is an interior page.
func btreePage(start int, cells [][]byte, lastChild int) []byte {
	page := make([]byte, pageSize)
	header := page[start:]
	header[0] = leafPage
	offsets := header[8:]
	if lastChild != 0 {
		header[0] = interiorPage
		copy(header[8:], bigEndian(lastChild))
		offsets = header[12:]
	}
	content := pageSize
	for i, cell := range cells {
		content -= len(cell)
		copy(page[content:], cell)
		binary.BigEndian.PutUint16(offsets[2*i:], uint16(content))
	}
	binary.BigEndian.PutUint16(header[3:], uint16(len(cells)))
	binary.BigEndian.PutUint16(header[5:], uint16(content))
	return page
}

// field is one value of a record.
type field struct {
	serialType int
	data       []byte
}

func integer(n int) field { return field{4, bigEndian(n)} }

func text(s string) field { return field{13 + 2*len(s), []byte(s)} }

func blob(data []byte) field {
	if data == nil {
		return field{}
	}
	return field{12 + 2*len(data), data}
}

// leafCell encodes a row that has under 40 fields, so that the size of its header fits in one byte.
func leafCell(id int, fields []field) []byte {
	var types, data []byte
	for _, f := range fields {
		types = append(types, varint(f.serialType)...)
		data = append(data, f.data...)
	}
	record := slices.Concat(varint(1+len(types)), types, data)
	return slices.Concat(varint(len(record)), varint(id), record)
}

func bigEndian(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

// varint is SQLite's, which puts the high bits first.
func varint(n int) []byte {
	encoded := []byte{byte(n & 0x7f)}
	for n >>= 7; n > 0; n >>= 7 {
		encoded = slices.Insert(encoded, 0, byte(n)|0x80)
	}
	return encoded
}
