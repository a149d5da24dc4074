package cookiefile

import (
	"encoding/json"
	"net/url"

	"github.com/signedin/signedin/session"
)

// storageItem is one key of localStorage in a Playwright storage state.
type storageItem struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// itemKey is what tells one item from another.
type itemKey struct {
	origin, key string
	area        session.Area
}

// shelf gathers items, and never holds many more than a session can.
type shelf struct {
	items   []session.Item
	index   map[itemKey]int
	size    int // of the items that were put since the last trim
	dropped int // for the limits
}

func (s *shelf) put(item session.Item) {
	key := itemKey{item.Origin, item.Key, item.Area}
	if i, seen := s.index[key]; seen {
		s.items[i] = item
	} else {
		s.index[key] = len(s.items)
		s.items = append(s.items, item)
	}
	s.size += len(item.Key) + len(item.Value)
	if len(s.items) > 8*session.MaxItems || s.size > 8*session.MaxStorageBytes {
		s.trim()
	}
}

// trim drops what is over a session's limits.
func (s *shelf) trim() {
	kept := session.NewStorage(s.items...).Limited().Items()
	s.dropped += len(s.items) - len(kept)
	s.items, s.size = kept, 0
	clear(s.index)
	for i, item := range kept {
		s.index[itemKey{item.Origin, item.Key, item.Area}] = i
	}
}

func (col *collector) addItem(item session.Item) {
	if !col.site.KeepsItem(item) {
		col.foreign++
		return
	}
	if origin, err := url.Parse(item.Origin); err == nil {
		item.Origin = session.Origin(origin)
	}
	col.shelf.put(item)
}

// readOwnStorage reads the "storage" list of signedin's own JSON.
func (col *collector) readOwnStorage(in *jsonStream) error {
	return in.values(func(n int, value []byte) {
		col.format = formatJSON
		plain := make([]session.PlainItem, 1)
		decodeErr := json.Unmarshal(value, &plain[0])
		storage, err := session.StorageOf(plain)
		if decodeErr != nil || err != nil {
			col.warn(place{"storage item", n}, "its area is not local, session or memory, or it has the wrong form")
			return
		}
		col.shelf.dropped += len(plain) - storage.Len()
		for _, item := range storage.Items() {
			col.addItem(item)
		}
	})
}

// readOrigins reads the "origins" list of a Playwright storage state.
func (col *collector) readOrigins(in *jsonStream) error {
	return in.elements(func(n int) error {
		// The origin's name may come after its items.
		var origin string
		found := shelf{index: map[itemKey]int{}}
		err := in.members(func(name string) (err error) {
			switch name {
			case "origin":
				origin, err = in.text()
				return err
			case "localStorage":
				return col.readLocalStorage(in, place{"origin", n}, &found)
			}
			return in.SkipValue()
		})
		for _, item := range found.items {
			item.Origin = origin
			col.addItem(item)
		}
		if col.site.KeepsItem(session.Item{Origin: origin}) {
			col.shelf.dropped += found.dropped
		}
		return err
	})
}

func (col *collector) readLocalStorage(in *jsonStream, at place, into *shelf) error {
	return in.values(func(_ int, value []byte) {
		var item storageItem
		if json.Unmarshal(value, &item) != nil {
			col.warn(at, "an item of its localStorage has the wrong form")
			return
		}
		into.put(session.Item{Area: session.AreaLocal, Key: item.Name, Value: item.Value})
	})
}
