"""Networks in the styles that people write, each taking windows × 32 × 6."""

import torch
from torch import nn
from torch.nn import functional

from tests.model.small import ChannelsFirst, conv_bn, pooled


class Excited(nn.Module):
    """A depthwise-separable residual block with squeeze-excitation."""

    def __init__(self, width):
        super().__init__()
        self.path = nn.Sequential(
            conv_bn(width, 2 * width, 5, padding=2, groups=width, bias=False), conv_bn(2 * width, width, 1)
        )
        self.gate = nn.Sequential(nn.Linear(width, 4), nn.SiLU(), nn.Linear(4, width), nn.Hardsigmoid())

    def forward(self, x):
        y = self.path(x)
        y = y * self.gate(y.mean(-1)).view(y.size(0), -1, 1).expand_as(y)
        y += x
        return functional.relu(y, inplace=True)


class Branches(nn.ModuleList):
    def forward(self, x):
        return torch.cat([branch(x) for branch in self], dim=1)


class Causal(nn.Module):
    def __init__(self, dilation):
        super().__init__()
        self.conv = nn.Conv1d(6, 6, 3, padding=2 * dilation, dilation=dilation, groups=2)
        (nn.utils.weight_norm if dilation == 1 else nn.utils.parametrizations.weight_norm)(self.conv)

    def forward(self, x):
        return x + torch.tanh(self.conv(x)[:, :, : x.shape[2]].contiguous())


class DeepConvLstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(nn.Conv2d(1, 4, (5, 1)), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout2d())
        self.lstm = nn.LSTM(24, 8, num_layers=2, dropout=0.5)
        self.classifier = nn.Linear(8, 3)

    def forward(self, x):
        steps = self.front(x.unsqueeze(1)).permute(2, 0, 1, 3).flatten(2)
        state = x.new_zeros(2, len(x), 8)
        states, _ = self.lstm(steps, (state, state))
        return self.classifier(states[-1])


class ConvGru(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = ChannelsFirst(conv_bn(6, 8))
        self.gru = nn.GRU(8, 5, batch_first=True, bidirectional=True)
        self.classifier = nn.Linear(20, 3)

    def forward(self, x):
        states, last = self.gru(self.front(x).transpose(1, 2))
        return self.classifier(torch.cat([last[-2], last[-1], states.max(1)[0]], 1))


def mobile():
    return ChannelsFirst(conv_bn(6, 8, stride=2), Excited(8), Excited(8), pooled(8))


def inception():
    pool = nn.Sequential(nn.MaxPool1d(3, 1, 1), nn.Conv1d(6, 4, 1))
    branches = Branches([nn.Conv1d(6, 4, 4, padding="same"), conv_bn(6, 4, 9, padding=4), pool])
    return ChannelsFirst(branches, nn.BatchNorm1d(12), nn.GELU(), pooled(12))


def dilated_without_bn():
    return ChannelsFirst(Causal(1), Causal(2), Causal(4), pooled(6))


def perceptron():
    hidden = [nn.Linear(192, 16), nn.BatchNorm1d(16), nn.ELU(), nn.Dropout()]
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(16, 3))


def fully_convolutional():
    front = [nn.BatchNorm1d(6, affine=False), conv_bn(6, 8)]
    return ChannelsFirst(*front, nn.Conv1d(8, 3, 1), nn.AdaptiveMaxPool1d(1), nn.Flatten())


class AttentionPooling(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.key, self.score = nn.Linear(width, width), nn.Linear(width, 1, bias=False)

    def forward(self, x):
        return (x * self.score(self.key(x).tanh()).softmax(1)).sum(1)


class ChannelAttention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.gamma = nn.Parameter(torch.tensor([0.5]))

    def forward(self, x):
        shares = functional.softmax(
            torch.bmm(self.query(x), self.key(x).permute(0, 2, 1).contiguous()), dim=1
        )
        return self.gamma * torch.bmm(self.value(x).permute(0, 2, 1), shares).permute(0, 2, 1) + x


class TinyHar(nn.Module):
    """Zhou et al., ISWC 2022: convolutions of each channel, attention across channels, an LSTM."""

    def __init__(self, width=4):
        super().__init__()
        self.convs = nn.Sequential()
        for number in range(4):
            conv = nn.Conv2d(width if number else 1, width, (3, 1), (2 - number % 2, 1))
            self.convs.append(nn.Sequential(conv, nn.ReLU(inplace=True), nn.BatchNorm2d(width)))
        self.across, self.fusion = ChannelAttention(width), nn.Linear(6 * width, 2 * width)
        self.lstm = nn.LSTM(2 * width, 2 * width, batch_first=True)
        self.pool, self.gamma = AttentionPooling(2 * width), nn.Parameter(torch.tensor([0.5]))
        self.classifier = nn.Linear(2 * width, 3)

    def forward(self, x):
        x = self.convs(x.unsqueeze(1)).permute(0, 3, 2, 1)
        x = torch.cat([self.across(x[:, :, t, :]).unsqueeze(3) for t in range(x.shape[2])], dim=-1)
        x = x.permute(0, 3, 1, 2)
        x = self.lstm(self.fusion(x.reshape(x.shape[0], x.shape[1], -1)).relu())[0]
        return self.classifier(x[:, -1, :] + self.gamma * self.pool(x))


class Transformer(nn.Module):
    """Patches, a class token and learnt positions."""

    def __init__(self):
        super().__init__()
        self.patches = conv_bn(6, 8, 4, stride=4)
        self.token, self.positions = nn.Parameter(torch.randn(1, 1, 8)), nn.Parameter(torch.randn(1, 20, 8))
        layer = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, nn.LayerNorm(8))
        self.classifier = nn.Linear(8, 3)

    def forward(self, x):
        x = self.patches(x.transpose(1, 2)).transpose(1, 2)
        x = torch.cat([self.token.expand(x.size(0), -1, -1), x], 1)
        return self.classifier(self.encoder(x + self.positions[:, : x.size(1)])[:, 0])


class CausalAttention(nn.Module):
    """Attention written out by hand, then a learnt query that pools."""

    def __init__(self):
        super().__init__()
        self.embed, self.qkv = nn.Linear(24, 8), nn.Linear(8, 24)
        self.register_buffer("later", torch.ones(8, 8).triu(1).bool())
        self.query, self.pool = (
            nn.Parameter(torch.randn(1, 1, 8)),
            nn.MultiheadAttention(8, 2, batch_first=True),
        )
        self.classifier = nn.Linear(8, 3)

    def forward(self, x):
        x = self.embed(x.reshape(x.size(0), 8, 24))
        query, key, value = self.qkv(x).view(x.size(0), 8, 3, 2, 4).permute(2, 0, 3, 1, 4).unbind(0)
        scores = torch.einsum("bhid,bhjd->bhij", query, key).masked_fill(self.later, float("-inf"))
        x = x + ((scores / 2).softmax(-1) @ value).transpose(1, 2).flatten(2)
        return self.classifier(self.pool(self.query.repeat(x.size(0), 1, 1), x, x)[0].squeeze(1))


class Spectral(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = ChannelsFirst(conv_bn(6, 8), pooled(8))

    def forward(self, x):
        return self.body(torch.fft.rfft(x, dim=1).abs().log1p())


# Each, with whether it is recurrent, which TFLite cannot express.
ALL = {
    **dict.fromkeys((mobile, inception, dilated_without_bn, perceptron, fully_convolutional), False),
    **dict.fromkeys((Transformer, CausalAttention, Spectral), False),
    **dict.fromkeys((DeepConvLstm, ConvGru, TinyHar), True),
}
