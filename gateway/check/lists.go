package check

import (
	"slices"

	"github.com/go-faster/jx"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

// readEntries keeps one entry more than is allowed, which is enough for ReadCheck to refuse them.
func (d *checkDecoder) readEntries(to *[]engine.Field) (fault string, _ error) {
	const notAMap = "must be an object whose values are strings"
	if next := d.json.Next(); next == jx.Null {
		return "", d.json.Null()
	} else if next != jx.Object {
		return notAMap, d.json.Skip()
	}
	first := len(d.entries)
	err := d.json.ObjBytes(func(_ *jx.Decoder, name []byte) error {
		entry := engine.Field{Name: gateway.View(name)}
		wrongType, err := d.text(&entry.Value)
		if wrongType != "" {
			fault = notAMap
		} else if len(d.entries)-first <= answer.MaxEntries {
			d.entries, d.listBytes = append(d.entries, entry), d.listBytes+len(entry.Name)+len(entry.Value)
		}
		return err
	})
	*to = slices.Clip(d.entries[first:])
	return fault, err
}

func (d *checkDecoder) readRawHeaders() (fault string, _ error) {
	const notAList = "must be a list of strings: a name, its value, the next name, and so on"
	if next := d.json.Next(); next == jx.Null {
		return "", d.json.Null()
	} else if next != jx.Array {
		return notAList, d.json.Skip()
	}
	list := d.rawHeadersOf(len(d.requests) - 1)
	var pair [2]string
	items := 0
	err := d.json.Arr(func(*jx.Decoder) error {
		wrongType, err := d.text(&pair[items%2])
		if items++; wrongType != "" {
			fault = notAList
		} else if items%2 == 0 && d.listBytes <= answer.MaxCheckBytes {
			list.Add(pair[0], pair[1])
			d.listBytes, pair = d.listBytes+len(pair[0])+len(pair[1])+len(": \r\n"), [2]string{}
		}
		return err
	})
	if items%2 != 0 {
		fault = notAList
	}
	return fault, err
}

// rawHeadersOf gives the request at an index an empty list.
func (d *checkDecoder) rawHeadersOf(index int) *gateway.HeaderList {
	for len(d.lists) <= index {
		d.lists = append(d.lists, &gateway.HeaderList{})
	}
	for len(d.rawHeaders) <= index {
		d.rawHeaders = append(d.rawHeaders, nil)
	}
	d.lists[index].Reset()
	d.rawHeaders[index] = d.lists[index]
	return d.lists[index]
}
