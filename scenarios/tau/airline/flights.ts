/** Finding flights, and pricing the legs of a journey. */
import { throwToolRefusal } from "../table.ts";
import type { AirlineDatabase, Flight, FlightDayAvailability, FlightLeg } from "./database.ts";

export interface FlightSearch {
  origin: string;
  destination: string;
  date: string;
}

type FlightOffer = Omit<Flight, "dates"> & Partial<FlightDayAvailability> & { date?: string };

const isAvailableOnDate = (flight: Flight, date: string): boolean => flight.dates[date]?.status === "available";
const flightOfferOnDate = ({ dates, ...flight }: Flight, date: string): FlightOffer => ({ ...flight, ...dates[date] });

export function directFlights(
  { flights }: AirlineDatabase,
  { origin, destination, date }: FlightSearch,
): FlightOffer[] {
  return Object.values(flights)
    .filter(
      (flight) => flight.origin === origin && flight.destination === destination && isAvailableOnDate(flight, date),
    )
    .map((flight) => flightOfferOnDate(flight, date));
}

export function oneStopFlights(
  { flights }: AirlineDatabase,
  { origin, destination, date }: FlightSearch,
): FlightOffer[][] {
  const all = Object.values(flights);
  const arriving = all.filter((flight) => flight.destination === destination);
  return all
    .filter((first) => first.origin === origin && isAvailableOnDate(first, date))
    .flatMap((first) => {
      const arrival = first.scheduled_arrival_time_est;
      const onward = arrival.includes("+1") ? `2024-05-${Number(date.slice(-2)) + 1}` : date;
      const connects = (second: Flight): boolean =>
        second.origin === first.destination &&
        arrival <= second.scheduled_departure_time_est &&
        isAvailableOnDate(second, onward);
      // As recorded: the second leg shows the seats and prices of the first leg's date.
      return arriving.filter(connects).map((second) => [
        { ...flightOfferOnDate(first, date), date },
        { ...flightOfferOnDate(second, date), date: onward },
      ]);
    });
}

export function priceLeg<Wanted extends Pick<FlightLeg, "flight_number" | "date">>(
  { flights }: AirlineDatabase,
  wanted: Wanted,
  cabin: string,
  passengers: number,
): FlightLeg {
  const { flight_number: number, date } = wanted;
  const flight = flights[number] ?? throwToolRefusal(`flight ${number} not found`);
  const day = flight.dates[date] ?? throwToolRefusal(`flight ${number} not found on date ${date}`);
  if (day.status !== "available") throwToolRefusal(`flight ${number} not available on date ${date}`);
  if ((day.available_seats?.[cabin] ?? 0) < passengers) throwToolRefusal(`not enough seats on flight ${number}`);
  return { ...wanted, price: day.prices?.[cabin] ?? 0, origin: flight.origin, destination: flight.destination };
}

export const totalFare = (legs: readonly FlightLeg[], passengers: number): number =>
  passengers * legs.reduce((total, { price }) => total + price, 0);

export const CITY_BY_AIRPORT_CODE: Readonly<Record<string, string>> = {
  SFO: "San Francisco",
  JFK: "New York",
  LAX: "Los Angeles",
  ORD: "Chicago",
  DFW: "Dallas",
  DEN: "Denver",
  SEA: "Seattle",
  ATL: "Atlanta",
  MIA: "Miami",
  BOS: "Boston",
  PHX: "Phoenix",
  IAH: "Houston",
  LAS: "Las Vegas",
  MCO: "Orlando",
  EWR: "Newark",
  CLT: "Charlotte",
  MSP: "Minneapolis",
  DTW: "Detroit",
  PHL: "Philadelphia",
  LGA: "LaGuardia",
};
