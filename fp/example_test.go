package fp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"os"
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

func ExampleEither() {
	id := fp.Left[int, string](42)
	text, _ := json.Marshal(id)
	fmt.Println(string(text), fp.MatchEither(id, strconv.Itoa, strconv.Quote))
	// Output: {"left":42} 42
}

func ExamplePatch() {
	var body struct{ Name, Phone, Email fp.Patch[string] }
	if err := json.Unmarshal([]byte(`{"Name": "new", "Phone": null}`), &body); err != nil {
		log.Fatal(err)
	}
	old := fp.Some("old")
	fmt.Println(body.Name.Apply(old).OrElse("-"), body.Phone.Apply(old).OrElse("-"), body.Email.Apply(old).OrElse("-"))
	// Output: new - old
}

func ExampleDo() {
	parse := func(text string) fp.Result[int] { return fp.TupleToResult(strconv.Atoi(text)) }
	sum := fp.Do(func() int { return parse("1").MustGet() + parse("two").MustGet() })
	fmt.Println(sum.Err())
	// Output: strconv.Atoi: parsing "two": invalid syntax
}

func ExampleFuture() {
	ctx := context.Background()
	price := func(text string) *fp.Future[int] {
		return fp.NewFuture(ctx, func(context.Context) (int, error) { return strconv.Atoi(text) }).
			Then(func(cents int) (int, error) { return cents * 100, nil }).
			Catch(func(error) (int, error) { return 0, nil })
	}
	fmt.Println(fp.All(ctx, price("3"), price("free"), price("5")).Collect())
	// Output: [300 0 500] <nil>
}

func ExampleTask() {
	greet := fp.NewTask(func(context.Context) string {
		fmt.Println("running")
		return "hello"
	})
	fmt.Println("described")
	fmt.Println(greet.Run(context.Background()).Collect())
	// Output:
	// described
	// running
	// hello <nil>
}

func ExampleState() {
	nextID := fp.NewState(func(last int) (string, int) { return "id" + strconv.Itoa(last+1), last + 1 })
	pair := fp.FlatMapState(nextID, func(first string) fp.State[int, string] {
		return fp.MapState(nextID, func(second string) string { return first + "," + second })
	})
	fmt.Println(pair.Run(6))
	// Output: id7,id8 8
}

func ExampleFold() {
	fmt.Println(fp.Fold(fp.Some(12), strconv.Itoa, error.Error))
	fmt.Println(fp.Fold(fp.Errf[int]("sold out"), strconv.Itoa, error.Error))
	// Output:
	// 12
	// sold out
}

func ExampleOption_Format() {
	fmt.Printf("%v %q %.2f %v\n", fp.None[int](), fp.Some("a"), fp.Ok(fp.Some(1.5)), fp.Errf[int]("sold out"))
	// Output: None Some("a") Ok(Some(1.50)) Err(sold out)
}

func ExampleOption_LogValue() {
	withoutTime := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: withoutTime}))
	logger.Info("order", "tip", fp.Some(2), "coupon", fp.None[string](), "total", fp.Ok(14))
	// Output: level=INFO msg=order tip=2 coupon=None total.result=14
}
