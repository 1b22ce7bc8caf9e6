// Prints its build, a sum from another goroutine, and its own path.
package main

import (
	"os"
	"runtime/debug"
	"strconv"
)

func main() {
	build := "plain"
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == "GOAMD64" && setting.Value == "v3" {
			build = "avx2"
		}
	}
	result := make(chan int)
	go func() {
		sum := 0
		for n := 0; n < 1000; n++ {
			sum += n * n
		}
		result <- sum
	}()
	path, _ := os.Executable()
	os.Stdout.WriteString(build + " " + strconv.Itoa(<-result) + " " + path + "\n")
}
