module standin/bench/traffic

go 1.27
