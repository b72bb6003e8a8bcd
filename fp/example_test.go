package fp_test

import (
	"encoding/json"
	"fmt"
	"log"
	"strconv"

	"github.com/millrace/millrace/fp"
)

func ExampleOption() {
	var order struct{ Discount, Tip fp.Option[int] }
	if err := json.Unmarshal([]byte(`{"Discount": 0, "Tip": null}`), &order); err != nil {
		log.Fatal(err)
	}
	fmt.Println(order.Discount.OrElse(10), order.Tip.OrElse(10))
	// Output: 0 10
}

func ExampleResult() {
	for _, text := range []string{"12", "twelve"} {
		number := fp.TupleToResult(strconv.Atoi(text))
		fmt.Println(number.OrElse(-1), number.Err())
	}
	// Output:
	// 12 <nil>
	// -1 strconv.Atoi: parsing "twelve": invalid syntax
}
