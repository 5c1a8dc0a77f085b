import { readDatasetFile } from "../location.ts";
import { CopyOnWriteTable } from "../table.ts";

export interface ProductVariant {
  item_id: string;
  options: Record<string, string>;
  available: boolean;
  price: number;
}

export interface Product {
  name: string;
  product_id: string;
  variants: Record<string, ProductVariant>;
}

export interface User {
  user_id: string;
  name: { first_name: string; last_name: string };
  address: { zip: string };
  email: string;
  /** Only a gift card has a balance. */
  payment_methods: Record<string, { balance?: number }>;
}

export interface OrderItem extends Omit<ProductVariant, "available"> {
  product_id: string;
}

export interface Transaction {
  transaction_type: "payment" | "refund";
  amount: number;
  payment_method_id: string;
}

export interface Order {
  order_id: string;
  user_id: string;
  address: object;
  items: OrderItem[];
  status: string;
  payment_history: Transaction[];
}

export interface RetailDatabase {
  /** No tool changes a product. */
  products: CopyOnWriteTable<Product>;
  users: CopyOnWriteTable<User>;
  orders: CopyOnWriteTable<Order>;
}

export const readRetailDataFile = (name: string): string =>
  readDatasetFile("TAU2_BENCH", "a checkout of sierra-research/tau2-bench", `data/tau2/domains/retail/${name}`);

/** The file leaves these out, and τ²-bench shows them to the model as null. */
const NULL_ORDER_FIELDS = {
  cancel_reason: null,
  exchange_items: null,
  exchange_new_items: null,
  exchange_payment_method_id: null,
  exchange_price_difference: null,
  return_items: null,
  return_payment_method_id: null,
};

const initialRetailRecords: {
  products: Record<string, Product>;
  users: Record<string, User>;
  orders: Record<string, Order>;
} = JSON.parse(readRetailDataFile("db.json"));
for (const order of Object.values(initialRetailRecords.orders))
  Object.assign(order, { ...NULL_ORDER_FIELDS, ...order });

export function freshRetailDatabase(): RetailDatabase {
  return {
    products: new CopyOnWriteTable(initialRetailRecords.products, "Product not found"),
    users: new CopyOnWriteTable(initialRetailRecords.users, "User not found"),
    orders: new CopyOnWriteTable(initialRetailRecords.orders, "Order not found"),
  };
}
