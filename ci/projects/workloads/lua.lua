-- Exercises the interpreter and its libraries. The argument is the number of rounds.
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end

for round = 1, tonumber(arg[1]) do
  math.randomseed(round)
  local numbers, sum = {}, 0.0
  for i = 1, 50000 do numbers[i] = math.random(1000000) end
  table.sort(numbers)
  for i = 2, #numbers do
    assert(numbers[i - 1] <= numbers[i])
    sum = sum + math.floor(numbers[i] / 7) * 0.1 + math.sqrt(i)
  end
  local text, sevens = table.concat(numbers, " "):gsub("7+", "<%0>")
  assert(text:gsub("[<>]", "") == table.concat(numbers, " "))
  local counter = coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i) end end)
  assert(counter() + counter() + counter() == 6)
  assert(select(2, pcall(error, {code = round})).code == round)
  assert(string.unpack("<i8", string.pack("<i8", -round)) == -round)
  assert(load(string.dump(function(x) return x * 2 end))(21) == 42)
  assert(fibonacci(25) == 75025)
  print(string.format("%d %a %d", round, sum, sevens))
end
