"use strict";

const gallery = document.getElementById("gallery");
const list = document.getElementById("cards");
const form = document.getElementById("sorting");
const lights = JSON.parse(gallery.dataset.lights);
const cards = [...list.children].map((element) => ({ element, scores: JSON.parse(element.dataset.scores) }));

function sort() {
  const { key, run, order } = form.elements;
  const [number, gain] = run.value.split(" ");
  const value = ({ scores }) => scores[number][key.value] - (gain ? scores[0][key.value] : 0);
  for (const card of [...cards].sort((one, other) => order.value * (value(one) - value(other)))) {
    const figure = (gain && value(card) > 0 ? "+" : "") + value(card).toFixed(1);
    card.element.querySelector("output").textContent = `${key.selectedOptions[0].text} ${figure}`;
    list.append(card.element);
  }
}

let lit = null;

// As in plot_attention: the picture is multiplied by a layer in which stronger boxes cover weaker ones.
function light(sentence) {
  if (lit) {
    lit.classList.remove("lit");
    lit.closest("article").querySelectorAll(".light, .outlines").forEach((layer) => layer.replaceChildren());
  }
  lit = sentence;
  if (!sentence) return;
  sentence.classList.add("lit");
  const picture = sentence.closest("article").querySelector("svg");
  const [least, most] = lights[picture.getAttribute("class")];
  const fill = (weight) => `rgb(${least.map((low, channel) => low + weight * (most[channel] - low))})`;
  const draw = (layer, box, attributes) => {
    const copy = picture.querySelector(layer).appendChild(box.cloneNode());
    for (const [name, value] of Object.entries(attributes)) copy.setAttribute(name, value);
  };
  const boxes = picture.querySelector(".regions").children;
  const { width, height } = picture.viewBox.baseVal;
  draw(".light", boxes[0], { x: 0, y: 0, width, height, fill: fill(0) });
  const regions = JSON.parse(sentence.dataset.weights).map((percent, region) => [percent / 100, boxes[region]]);
  for (const [weight, box] of regions.sort(([one], [other]) => one - other)) {
    draw(".light", box, { fill: fill(weight) });
    draw(".outlines", box, { stroke: lights.outline, "stroke-opacity": weight ** 2 });
  }
}

const sentenceAt = (element) => element.closest("[data-weights]");

form.addEventListener("change", sort);
list.addEventListener("pointerover", ({ target }) => light(sentenceAt(target) ?? sentenceAt(document.activeElement)));
list.addEventListener("pointerleave", () => light(sentenceAt(document.activeElement)));
list.addEventListener("focusin", ({ target }) => light(sentenceAt(target)));
list.addEventListener("focusout", () => light(null));
sort();
