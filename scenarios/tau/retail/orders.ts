/** The changes that can be made to an order. The order of the checks, and their words, are τ²-bench's. */
import { roundToTwoDecimals } from "../calculate.ts";
import { throwToolRefusal } from "../table.ts";
import type { Order, OrderItem, ProductVariant, RetailDatabase, Transaction } from "./database.ts";

interface OrderPaymentInput {
  order_id: string;
  payment_method_id: string;
}

interface ItemReturnInput extends OrderPaymentInput {
  item_ids: string[];
}

interface ItemSwapInput extends ItemReturnInput {
  new_item_ids: string[];
}

const NOT_PENDING_MESSAGE = "Non-pending order cannot be modified";

function requireOrderWithStatus(
  status: RegExp,
  retail: RetailDatabase,
  id: string,
  otherwise: string,
): Readonly<Order> {
  const order = retail.orders.get(id);
  return status.test(order.status) ? order : throwToolRefusal(otherwise);
}

const updateOrder = (retail: RetailDatabase, id: string, changes: object): Order =>
  Object.assign(retail.orders.edit(id), changes);

/** A gift card's balance. Any other method has no limit. */
function paymentMethodBalance(retail: RetailDatabase, order: Order, methodId: string): number {
  const method =
    retail.users.get(order.user_id).payment_methods[methodId] ?? throwToolRefusal("Payment method not found");
  return method.balance ?? Number.POSITIVE_INFINITY;
}

function applyTransaction(retail: RetailDatabase, order: Order, transaction: Transaction): void {
  const { transaction_type, amount, payment_method_id } = transaction;
  retail.orders.edit(order.order_id).payment_history.push(transaction);
  const method = retail.users.edit(order.user_id).payment_methods[payment_method_id];
  if (method?.balance === undefined) return;
  method.balance = roundToTwoDecimals(method.balance + (transaction_type === "refund" ? amount : -amount));
}

/** The first id that is listed more often than the order holds it. */
function findItemIdNotInOrder({ items }: Order, ids: string[]): string | undefined {
  return ids.find(
    (id) => ids.filter((other) => other === id).length > items.filter(({ item_id }) => item_id === id).length,
  );
}

const orderItemById = (order: Order, id: string | undefined): OrderItem =>
  order.items.find(({ item_id }) => item_id === id) as OrderItem;

function requireReplacementVariant(retail: RetailDatabase, item: OrderItem, newId: string): ProductVariant {
  const variant = retail.products.get(item.product_id).variants[newId] ?? throwToolRefusal("Variant not found");
  return variant.available ? variant : throwToolRefusal(`New item ${newId} not found or available`);
}

export function cancelOrder({ order_id, reason }: { order_id: string; reason: string }, retail: RetailDatabase): Order {
  const order = requireOrderWithStatus(/^pending$/, retail, order_id, "Non-pending order cannot be cancelled");
  if (reason !== "no longer needed" && reason !== "ordered by mistake") throwToolRefusal("Invalid reason");
  for (const paid of [...order.payment_history])
    applyTransaction(retail, order, { ...paid, transaction_type: "refund" });
  return updateOrder(retail, order_id, { status: "cancelled", cancel_reason: reason });
}

export function returnItems({ order_id, item_ids, payment_method_id }: ItemReturnInput, retail: RetailDatabase): Order {
  const order = requireOrderWithStatus(/^delivered$/, retail, order_id, "Non-delivered order cannot be returned");
  const isGiftCard = Number.isFinite(paymentMethodBalance(retail, order, payment_method_id));
  if (!isGiftCard && payment_method_id !== order.payment_history[0]?.payment_method_id) {
    throwToolRefusal("Payment method should be the original payment method");
  }
  if (findItemIdNotInOrder(order, item_ids) !== undefined) throwToolRefusal("Some item not found");
  return updateOrder(retail, order_id, {
    status: "return requested",
    return_items: item_ids.toSorted(),
    return_payment_method_id: payment_method_id,
  });
}

export function exchangeItems(
  { order_id, item_ids, new_item_ids, payment_method_id }: ItemSwapInput,
  retail: RetailDatabase,
): Order {
  const order = requireOrderWithStatus(/^delivered$/, retail, order_id, "Non-delivered order cannot be exchanged");
  const missing = findItemIdNotInOrder(order, item_ids);
  if (missing !== undefined) throwToolRefusal(`Number of ${missing} not found.`);
  if (item_ids.length !== new_item_ids.length) throwToolRefusal("The number of items to be exchanged should match.");
  let difference = 0;
  for (const [index, newId] of new_item_ids.entries()) {
    const item = orderItemById(order, item_ids[index]);
    difference += requireReplacementVariant(retail, item, newId).price - item.price;
  }
  if (paymentMethodBalance(retail, order, payment_method_id) < roundToTwoDecimals(difference)) {
    throwToolRefusal("Insufficient gift card balance to pay for the price difference");
  }
  return updateOrder(retail, order_id, {
    status: "exchange requested",
    exchange_items: item_ids.toSorted(),
    exchange_new_items: new_item_ids.toSorted(),
    exchange_payment_method_id: payment_method_id,
    exchange_price_difference: roundToTwoDecimals(difference),
  });
}

export function changeItems(
  { order_id, item_ids, new_item_ids, payment_method_id }: ItemSwapInput,
  retail: RetailDatabase,
): Order {
  const order = requireOrderWithStatus(/^pending$/, retail, order_id, NOT_PENDING_MESSAGE);
  const missing = findItemIdNotInOrder(order, item_ids);
  if (missing !== undefined) throwToolRefusal(`${missing} not found`);
  if (item_ids.length !== new_item_ids.length) throwToolRefusal("The number of items to be exchanged should match");
  let difference = 0;
  let last: ProductVariant | undefined;
  for (const [index, newId] of new_item_ids.entries()) {
    if (newId === item_ids[index]) throwToolRefusal("The new item id should be different from the old item id");
    const item = orderItemById(order, item_ids[index]);
    last = requireReplacementVariant(retail, item, newId);
    difference += last.price - item.price;
  }
  if (paymentMethodBalance(retail, order, payment_method_id) < difference) {
    throwToolRefusal("Insufficient gift card balance to pay for the new item");
  }
  const transaction_type = difference > 0 ? "payment" : "refund";
  applyTransaction(retail, order, { transaction_type, amount: Math.abs(difference), payment_method_id });
  const changed = updateOrder(retail, order_id, { status: "pending (item modified)" });
  for (const [index, item_id] of new_item_ids.entries()) {
    // As upstream, and so in the recordings, every item takes the price and the options of the last new one.
    Object.assign(orderItemById(changed, item_ids[index]), { item_id, price: last?.price, options: last?.options });
  }
  return changed;
}

export function changePayment({ order_id, payment_method_id }: OrderPaymentInput, retail: RetailDatabase): Order {
  const order = requireOrderWithStatus(/pending/, retail, order_id, NOT_PENDING_MESSAGE);
  const funds = paymentMethodBalance(retail, order, payment_method_id);
  const [paid, ...more] = order.payment_history;
  if (paid?.transaction_type !== "payment" || more.length > 0) {
    throwToolRefusal("There should be exactly one payment for a pending order");
  }
  if (paid.payment_method_id === payment_method_id) {
    throwToolRefusal("The new payment method should be different from the current one");
  }
  if (funds < paid.amount) throwToolRefusal("Insufficient gift card balance to pay for the order");
  applyTransaction(retail, order, { ...paid, payment_method_id });
  applyTransaction(retail, order, { ...paid, transaction_type: "refund" });
  return retail.orders.get(order_id);
}

export function changeAddress({ order_id, ...address }: { order_id: string }, retail: RetailDatabase): Order {
  requireOrderWithStatus(/pending/, retail, order_id, NOT_PENDING_MESSAGE);
  return updateOrder(retail, order_id, { address });
}
