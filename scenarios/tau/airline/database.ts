import { readDatasetFile } from "../location.ts";
import { CopyOnWriteTable } from "../table.ts";

export interface FlightDayAvailability {
  status: string;
  available_seats?: Record<string, number>;
  prices?: Record<string, number>;
}

export interface Flight {
  flight_number: string;
  origin: string;
  destination: string;
  scheduled_departure_time_est: string;
  scheduled_arrival_time_est: string;
  dates: Record<string, FlightDayAvailability>;
}

export interface FlightLeg {
  flight_number: string;
  date: string;
  price: number;
  origin: string;
  destination: string;
}

export interface Reservation {
  reservation_id: string;
  user_id: string;
  origin: string;
  destination: string;
  flight_type: string;
  cabin: string;
  flights: FlightLeg[];
  passengers: object[];
  payment_history: { payment_id: string; amount: number }[];
  created_at: string;
  total_baggages: number;
  nonfree_baggages: number;
  insurance: string;
  status?: string;
}

export interface User {
  /** Gift cards and certificates have an amount. */
  payment_methods: Record<string, { source: string; id: string; amount?: number }>;
  reservations: string[];
}

export interface AirlineDatabase {
  /** No tool changes a flight. */
  flights: Readonly<Record<string, Flight>>;
  reservations: CopyOnWriteTable<Reservation>;
  users: CopyOnWriteTable<User>;
}

export const readTauBenchFile = (path: string): string =>
  readDatasetFile("TAU_BENCH", "a checkout of sierra-research/tau-bench", path);

const loadAirlineTable = <Row>(name: string): Record<string, Row> =>
  JSON.parse(readTauBenchFile(`tau_bench/envs/airline/data/${name}.json`));
const [flights, reservations, users] = [
  loadAirlineTable<Flight>("flights"),
  loadAirlineTable<Reservation>("reservations"),
  loadAirlineTable<User>("users"),
];

export function freshAirlineDatabase(): AirlineDatabase {
  return {
    flights,
    reservations: new CopyOnWriteTable(reservations, "reservation not found"),
    users: new CopyOnWriteTable(users, "user not found"),
  };
}
