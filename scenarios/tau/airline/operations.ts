import { z } from "zod";
import { evaluateArithmetic } from "../calculate.ts";
import { defineOperation, type OperationsByName } from "../operation.ts";
import { throwToolRefusal } from "../table.ts";
import type { AirlineDatabase, Reservation } from "./database.ts";
import { CITY_BY_AIRPORT_CODE, directFlights, oneStopFlights, priceLeg, totalFare } from "./flights.ts";

const INSURANCE_PRICE = 30;
const BAG_PRICE = 50;

const idSchema = z.string();
const cabinSchema = z.enum(["basic_economy", "economy", "business"]);
const flightSearchSchema = z.object({
  origin: idSchema,
  destination: idSchema,
  date: z.string().describe("YYYY-MM-DD"),
});
const flightLegsSchema = z.array(z.looseObject({ flight_number: idSchema, date: z.string() }));
const passengersSchema = z.array(z.looseObject({ first_name: z.string(), last_name: z.string(), dob: z.string() }));
const baggageFieldSchemas = { total_baggages: z.int(), nonfree_baggages: z.int() };

const bookingSchema = z.object({
  user_id: idSchema,
  origin: idSchema,
  destination: idSchema,
  flight_type: z.enum(["one_way", "round_trip"]),
  cabin: cabinSchema,
  flights: flightLegsSchema,
  passengers: passengersSchema,
  payment_methods: z.array(z.object({ payment_id: idSchema, amount: z.number() })),
  ...baggageFieldSchemas,
  insurance: z.enum(["yes", "no"]),
});

function bookReservation(
  { payment_methods: payments, ...order }: z.output<typeof bookingSchema>,
  airline: AirlineDatabase,
): Reservation {
  const methods = airline.users.get(order.user_id).payment_methods;
  const people = order.passengers.length;
  const flights = order.flights.map((leg) => priceLeg(airline, leg, order.cabin, people));
  const total =
    totalFare(flights, people) +
    (order.insurance === "yes" ? INSURANCE_PRICE * people : 0) +
    BAG_PRICE * order.nonfree_baggages;
  for (const { payment_id, amount } of payments) {
    const method = methods[payment_id] ?? throwToolRefusal(`payment method ${payment_id} not found`);
    if (method.amount !== undefined && method.amount < amount)
      throwToolRefusal(`not enough balance in payment method ${payment_id}`);
  }
  const paid = payments.reduce((sum, { amount }) => sum + amount, 0);
  if (paid !== total) throwToolRefusal(`payment amount does not add up, total price is ${total}, but paid ${paid}`);

  const user = airline.users.edit(order.user_id);
  for (const { payment_id, amount } of payments) {
    const method = user.payment_methods[payment_id];
    if (method?.source === "certificate") delete user.payment_methods[payment_id];
    else if (method?.amount !== undefined) method.amount -= amount;
  }
  const reservation_id = ["HATHAT", "HATHAU"].find((code) => !airline.reservations.find(code)) ?? "HATHAV";
  user.reservations.push(reservation_id);
  return airline.reservations.insert(reservation_id, {
    reservation_id,
    ...order,
    flights,
    payment_history: payments,
    created_at: "2024-05-15T15:00:00",
  });
}

/** Charges for a change, and gives the reservation to make it in. A negative amount is a refund. */
function chargeForReservationChange(
  airline: AirlineDatabase,
  reservationId: string,
  payment_id: string,
  amount: number,
): Reservation {
  const { user_id } = airline.reservations.get(reservationId);
  const method =
    airline.users.edit(user_id).payment_methods[payment_id] ?? throwToolRefusal("payment method not found");
  if (method.source === "certificate") throwToolRefusal("certificate cannot be used to update reservation");
  if (method.amount !== undefined) {
    if (method.amount < amount) throwToolRefusal("gift card balance is not enough");
    method.amount -= amount;
  }
  const reservation = airline.reservations.edit(reservationId);
  if (amount !== 0) reservation.payment_history.push({ payment_id, amount });
  return reservation;
}

export const airlineOperations: OperationsByName<AirlineDatabase> = {
  get_user_details: defineOperation(
    "A user's profile, payment methods and reservation ids.",
    z.object({ user_id: idSchema }),
    ({ user_id }, { users }) => users.get(user_id),
  ),
  get_reservation_details: defineOperation(
    "One reservation.",
    z.object({ reservation_id: idSchema }),
    // As recorded: a miss blames the user.
    ({ reservation_id }, { reservations }) => reservations.find(reservation_id) ?? throwToolRefusal("user not found"),
  ),
  list_all_airports: defineOperation("Every airport code, with its city.", z.object({}), () => CITY_BY_AIRPORT_CODE),
  search_direct_flight: defineOperation(
    "Direct flights between two airports on a day.",
    flightSearchSchema,
    (query, airline) => directFlights(airline, query),
  ),
  search_onestop_flight: defineOperation(
    "Journeys with one stop between two airports on a day.",
    flightSearchSchema,
    (query, airline) => oneStopFlights(airline, query),
  ),
  calculate: defineOperation(
    "Works out a sum made of numbers, + - * / and brackets.",
    z.object({ expression: z.string() }),
    ({ expression }) => evaluateArithmetic(expression, "invalid characters in expression"),
  ),
  think: defineOperation(
    "Notes a thought. It changes nothing and looks nothing up.",
    z.object({ thought: z.string() }),
    () => "",
  ),
  book_reservation: defineOperation(
    "Books a journey. The payments must add up to its price.",
    bookingSchema,
    bookReservation,
  ),
  cancel_reservation: defineOperation(
    "Cancels a whole reservation and refunds it.",
    z.object({ reservation_id: idSchema }),
    ({ reservation_id }, { reservations }) => {
      const reservation = reservations.edit(reservation_id);
      const history = reservation.payment_history;
      history.push(...history.map(({ payment_id, amount }) => ({ payment_id, amount: 0 - amount })));
      return Object.assign(reservation, { status: "cancelled" });
    },
  ),
  update_reservation_flights: defineOperation(
    "Replaces a reservation's flights. List every leg, changed or not.",
    z.object({ reservation_id: idSchema, cabin: cabinSchema, flights: flightLegsSchema, payment_id: idSchema }),
    (change, airline) => {
      const old = airline.reservations.get(change.reservation_id);
      const people = old.passengers.length;
      const flights = change.flights.map((leg) => {
        const kept = old.flights.find(
          ({ flight_number, date }) => flight_number === leg.flight_number && date === leg.date,
        );
        if (!kept || change.cabin !== old.cabin) return priceLeg(airline, leg, change.cabin, people);
        return { ...leg, price: kept.price, origin: kept.origin, destination: kept.destination };
      });
      const amount = totalFare(flights, people) - totalFare(old.flights, people);
      // As recorded: the new cabin is paid for, but not stored.
      return Object.assign(chargeForReservationChange(airline, change.reservation_id, change.payment_id, amount), {
        flights,
      });
    },
  ),
  update_reservation_baggages: defineOperation(
    "Changes a reservation's number of bags.",
    z.object({ reservation_id: idSchema, ...baggageFieldSchemas, payment_id: idSchema }),
    ({ reservation_id, payment_id, ...counts }, airline) => {
      const added = Math.max(0, counts.nonfree_baggages - airline.reservations.get(reservation_id).nonfree_baggages);
      return Object.assign(chargeForReservationChange(airline, reservation_id, payment_id, BAG_PRICE * added), counts);
    },
  ),
  update_reservation_passengers: defineOperation(
    "Replaces a reservation's passengers with as many others.",
    z.object({ reservation_id: idSchema, passengers: passengersSchema }),
    ({ reservation_id, passengers }, { reservations }) => {
      if (passengers.length !== reservations.get(reservation_id).passengers.length)
        throwToolRefusal("number of passengers does not match");
      return Object.assign(reservations.edit(reservation_id), { passengers });
    },
  ),
  send_certificate: defineOperation(
    "Gives a user a travel certificate.",
    z.object({ user_id: idSchema, amount: z.number() }),
    ({ user_id, amount }, { users }) => {
      const methods = users.edit(user_id).payment_methods;
      const free = [3221322, 3221323, 3221324].map((number) => `certificate_${number}`).find((name) => !methods[name]);
      const certificate = free ?? throwToolRefusal("too many certificates");
      methods[certificate] = { source: "certificate", amount, id: certificate };
      return `Certificate ${certificate} added to user ${user_id} with amount ${amount}.`;
    },
  ),
};
