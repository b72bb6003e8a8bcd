package tables_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
)

type order struct {
	ID       int64   `json:"id"`
	Placed   string  `json:"placed"`
	Customer string  `json:"customer"`
	Region   string  `json:"region"`
	Status   string  `json:"status"`
	Price    float64 `json:"price"`
	Quantity int64   `json:"quantity"`
	Note     string  `json:"note"` // null reads as ""
}

func eachOrder(input string, visit func(order) error) error {
	return eachRow(input, []string{"id", "placed", "customer", "region", "status", "price", "quantity", "note"}, func(cells []string) error {
		id, idErr := strconv.ParseInt(cells[0], 10, 64)
		price, priceErr := strconv.ParseFloat(cells[5], 64)
		quantity, quantityErr := strconv.ParseInt(cells[6], 10, 64)
		return errors.Join(idErr, priceErr, quantityErr, visit(order{id, cells[1], cells[2], cells[3], cells[4], price, quantity, cells[7]}))
	})
}

func writeJSONL(input, output string) error {
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	encoder := json.NewEncoder(w)
	return errors.Join(eachOrder(input, func(o order) error { return encoder.Encode(o) }), w.Flush(), file.Close())
}

// expectPriced wants every paid order, in order, with all its cells and a total that is right to the cent.
func expectPriced(input string) (func(string) error, error) {
	return func(output string) error {
		file, err := os.Open(output)
		if err != nil {
			return err
		}
		defer file.Close()
		decoder := json.NewDecoder(file)
		err = eachOrder(input, func(want order) error {
			if want.Status != "paid" {
				return nil
			}
			var got struct {
				order
				Total float64 `json:"total"`
			}
			if err := decoder.Decode(&got); err != nil {
				return fmt.Errorf("order %d: %w", want.ID, err)
			}
			if got.order != want || toCents(got.Total) != toCents(want.Price)*want.Quantity {
				return fmt.Errorf("got %+v, want %+v", got, want)
			}
			return nil
		})
		if err == nil && decoder.More() {
			return errors.New("there are more rows than paid orders")
		}
		return err
	}, nil
}
