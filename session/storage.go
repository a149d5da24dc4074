package session

import (
	"fmt"
	"slices"
)

// Limits on what is kept of a site's web storage. Browsers give an origin 5 MiB,
// most of which a page uses as a cache.
const (
	MaxItemBytes    = 64 << 10 // key and value together
	MaxItems        = 500
	MaxStorageBytes = 1 << 20
)

// Item is one value that a page keeps outside its cookies. It prints as "[secret]".
type Item struct {
	hidden
	Origin string
	Area   Area // AreaLocal, AreaSession, AreaMemory or AreaPassword
	Key    string
	Value  string
}

func (i Item) size() int { return len(i.Key) + len(i.Value) }

func (i Item) sameSlot(other Item) bool {
	return i.Origin == other.Origin && i.Area == other.Area && i.Key == other.Key
}

// Storage is an immutable set of items. The zero value is empty.
type Storage struct {
	hidden
	items func() []Item // a function for the same reason as in Secret
}

// NewStorage returns exactly these items. It takes over the slice.
func NewStorage(items ...Item) Storage {
	if len(items) == 0 {
		return Storage{}
	}
	return Storage{items: func() []Item { return items }}
}

// Items returns every item. The caller must not change the slice.
func (s Storage) Items() []Item {
	if s.items == nil {
		return nil
	}
	return s.items()
}

// Len is the number of items.
func (s Storage) Len() int { return len(s.Items()) }

// Equal reports whether both hold the same items in the same order.
func (s Storage) Equal(other Storage) bool { return slices.Equal(s.Items(), other.Items()) }

// Filter returns the items for which keep is true.
func (s Storage) Filter(keep func(Item) bool) Storage {
	return NewStorage(slices.DeleteFunc(slices.Clone(s.Items()), func(i Item) bool { return !keep(i) })...)
}

// Merge returns s with each of changes in place of the item that has its key.
func (s Storage) Merge(changes Storage) Storage {
	if changes.Len() == 0 {
		return s
	}
	items := slices.Clone(s.Items())
	for _, change := range changes.Items() {
		if i := slices.IndexFunc(items, change.sameSlot); i >= 0 {
			items[i] = change
		} else {
			items = append(items, change)
		}
	}
	return NewStorage(items...).Limited()
}

// Limited returns what fits the limits. The largest items go first, since those
// are a page's caches and a token is small.
func (s Storage) Limited() Storage {
	sizes := make([]int, s.Len())
	for i, item := range s.Items() {
		sizes[i] = item.size()
	}
	slices.Sort(sizes)
	largest, total := MaxItemBytes, 0
	for i, size := range sizes {
		total += size
		if i >= MaxItems || total > MaxStorageBytes {
			largest = min(largest, size-1)
			break
		}
	}
	return s.Filter(func(i Item) bool { return i.size() <= largest })
}

// PlainItem is an Item with its secret in the open: the JSON form of the socket.
type PlainItem struct {
	Origin string `json:"origin"`
	Area   Area   `json:"area"`
	Key    string `json:"key"`
	Value  string `json:"value"`
}

// Reveal returns the items in a form that can be encoded. It leaves out those
// of AreaPassword, which never leave the daemon's memory.
func (s Storage) Reveal() []PlainItem {
	var plain []PlainItem
	for _, i := range s.Items() {
		if i.Area != AreaPassword {
			plain = append(plain, PlainItem{Origin: i.Origin, Area: i.Area, Key: i.Key, Value: i.Value})
		}
	}
	return plain
}

// StorageOf undoes Reveal, and keeps what fits the limits. Its error names a
// bad item by position only.
func StorageOf(plain []PlainItem) (Storage, error) {
	items := make([]Item, len(plain))
	for i, p := range plain {
		if !slices.Contains([]Area{AreaLocal, AreaSession, AreaMemory}, p.Area) {
			return Storage{}, fmt.Errorf("storage item %d: its area must be local, session or memory", i+1)
		}
		items[i] = Item{Origin: p.Origin, Area: p.Area, Key: p.Key, Value: p.Value}
	}
	return NewStorage(items...).Limited(), nil
}
