import { throwToolRefusal } from "./table.ts";

/** Python's `round(value, 2)`: to the nearest, and an exact half to the even digit. */
export function roundToTwoDecimals(value: number): number {
  const exactHalf = Number.isInteger(value * 8) && !Number.isInteger(value * 4);
  return exactHalf ? (2 * Math.round(value * 50)) / 100 : Number(value.toFixed(2));
}

/** Works out + - * / and brackets, and prints the answer as Python prints a float. */
export function evaluateArithmetic(expression: string, invalidCharacters: string): string {
  if (/[^0-9+\-*/(). ]/.test(expression)) throwToolRefusal(invalidCharacters);
  const tokens = expression.match(/\d+\.?\d*|\.\d+|\S/g) ?? [];
  const take = (...wanted: string[]): string | undefined =>
    wanted.includes(tokens[0] ?? "") ? tokens.shift() : undefined;

  const factor = (): number => {
    const sign = take("+", "-");
    if (sign) return sign === "-" ? -factor() : factor();
    const value = take("(") ? bracketed() : Number(tokens.shift());
    return Number.isNaN(value) ? throwToolRefusal("invalid syntax") : value;
  };
  const bracketed = (): number => {
    const value = sum();
    return take(")") ? value : throwToolRefusal("invalid syntax");
  };
  const product = (): number => {
    let value = factor();
    for (let sign = take("*", "/"); sign; sign = take("*", "/")) {
      value = sign === "*" ? value * factor() : value / (factor() || throwToolRefusal("division by zero"));
    }
    return value;
  };
  const sum = (): number => {
    let value = product();
    for (let sign = take("+", "-"); sign; sign = take("+", "-")) value += sign === "+" ? product() : -product();
    return value;
  };

  const answer = roundToTwoDecimals(sum());
  if (tokens.length > 0) throwToolRefusal("invalid syntax");
  return Number.isInteger(answer) ? answer.toFixed(1) : String(answer);
}
